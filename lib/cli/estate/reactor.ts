import type { Config } from '../../master/config/config.ts';
import { ANY_ENV, type SourceFile } from '../../master/releases/tree.ts';
import { fnmatch, isGlob } from '../../salt/targeting/glob.ts';
import { isFolder, type LocalFile } from './listing.ts';
import type { Reading } from './reading.ts';
import { type Environments, readSource, sorted } from './trees.ts';

/** Resolves the paths, globs and `salt://` URLs of `reactor:` to files. */
export async function readReactor(
  reading: Reading,
  fileServer: Environments,
): Promise<{ rules: Config['reactor']; sources: SourceFile[] }> {
  const rules: Config['reactor'] = [];
  const sources = new Map<string, SourceFile | undefined>();
  for (const [index, rule] of reading.options.reactor.entries()) {
    for (const [tag, entries] of Object.entries(rule)) {
      const files: string[] = [];
      for (const [position, entry] of entries.entries()) {
        const served = entry.startsWith('salt://');
        const found = served ? findServed(entry, fileServer) : findLocal(entry, reading);
        if (found.length === 0) {
          const reason = served ? `${entry} is not on the file server` : reading.paths.missing(entry);
          const level = isGlob(entry.replace(/\?saltenv=.*/, '')) ? 'warning' : 'error';
          reading.say(level, ['reactor', index, tag, position], `reactor: ${reason}`);
        }
        for (const local of found) sources.set(local.file, await readSource(reading, local));
        files.push(...found.map(({ file }) => file));
      }
      rules.push({ tag, files });
    }
  }
  return { rules, sources: [...sources.values()].filter((source) => source !== undefined) };
}

function findServed(url: string, { listings }: Environments): LocalFile[] {
  const [pattern = '', saltenv = 'base'] = url.slice('salt://'.length).split('?saltenv=');
  const files = (listings.get(saltenv) ?? listings.get(ANY_ENV))?.files ?? [];
  return sorted(files).flatMap(([path, file]) => (path === pattern || fnmatch(path, pattern) ? [file] : []));
}

function findLocal(pattern: string, { paths }: Reading): LocalFile[] {
  paths.used.add(paths.resolve(pattern.replace(/[^/]*[*?[].*/, '')));
  const found = paths.glob(pattern).filter((path) => !isFolder(path));
  return found.map((path) => ({ path, file: paths.show(path), mode: 0 }));
}
