/** The environments of the file server and of the pillar, from roots and git remotes. */
import { realpath } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { PillarSources } from '../../master/releases/sources.ts';
import { ANY_ENV, type SourceFile, SourceTree } from '../../master/releases/tree.ts';
import { compileRegex } from '../../salt/python/regex.ts';
import { fnmatch, isGlob } from '../../salt/targeting/glob.ts';
import { isFolder, Listing, type LocalFile, NO_RULES, type WalkRules, walk } from './listing.ts';
import type { Reading } from './reading.ts';
import type { PillarRepo, Remotes } from './remotes.ts';
import { readBytes } from './text.ts';

export interface Environments {
  readonly listings: ReadonlyMap<string, Listing>;
  /** The names that minions are told. The others are found only when asked for. */
  readonly declared: readonly string[];
}

type RootsKey = 'file_roots' | 'pillar_roots';

const DEFAULT_ROOTS = { file_roots: ['/srv/salt', '/srv/spm/salt'], pillar_roots: ['/srv/pillar', '/srv/spm/pillar'] };

export async function readFileServer(reading: Reading, remotes: Remotes): Promise<Environments> {
  const { options } = reading;
  const backends = new Set(options.fileserver_backend.map((name) => (name === 'git' ? 'gitfs' : name)));
  if (options.gitfs_remotes.length > 0 && !backends.has('gitfs')) {
    reading.say(
      'warning',
      ['gitfs_remotes'],
      'gitfs_remotes is not used, since fileserver_backend does not list gitfs',
    );
  }
  const layers: Map<string, Listing[]>[] = [];
  const declared = new Set<string>();
  for (const backend of backends) {
    const layer = backend === 'roots' ? await readRoots(reading, 'file_roots') : await remotes.fileServer();
    const names = backend === 'roots' ? declaredIn(reading, 'file_roots') : [...layer.keys()];
    for (const name of names) if (backend === 'roots' || name !== ANY_ENV) declared.add(name);
    layers.push(layer);
  }
  const names = new Set(layers.flatMap((layer) => [...layer.keys()]));
  const merged = (env: string): Listing =>
    Listing.merge(layers.flatMap((layer) => layer.get(env) ?? layer.get(ANY_ENV) ?? []));
  return { listings: new Map([...names].map((env) => [env, merged(env)])), declared: [...declared] };
}

export async function readPillar(reading: Reading, repos: readonly PillarRepo[]): Promise<PillarSources> {
  const read = new Map<string, SourceFile | undefined>();
  const load = async (listing: Listing): Promise<Map<string, SourceFile>> => {
    const files = new Map<string, SourceFile>();
    for (const [path, local] of sorted(listing.files)) {
      if (!read.has(local.file)) read.set(local.file, await readSource(reading, local));
      const source = read.get(local.file);
      if (source) files.set(path, source);
    }
    return files;
  };
  const treeOf = async (envs: Iterable<[string, Listing[]]>, declared?: string[]): Promise<SourceTree> => {
    const files = new Map<string, Map<string, SourceFile>>();
    for (const [env, listings] of envs) files.set(env, await load(Listing.merge(listings)));
    return new SourceTree(files, declared);
  };

  const roots = await treeOf(await readRoots(reading, 'pillar_roots'), declaredIn(reading, 'pillar_roots'));
  const compiled = [];
  for (const repo of repos.filter(({ mounted }) => !mounted)) {
    // A repository sees the files of the others of its entry and environment, behind its own.
    const others = repos.filter((other) => reading.options.git_pillar_includes && other.entry === repo.entry);
    const envs = [...repo.envs].map(([env, own]): [string, Listing[]] => [
      env,
      [own, ...others.flatMap((other) => other.envs.get(env) ?? other.envs.get(ANY_ENV) ?? [])],
    ]);
    compiled.push({ entry: repo.entry, dynamic: repo.dynamic, tree: await treeOf(envs) });
  }
  return new PillarSources(roots, compiled);
}

export function readSource({ findings }: Reading, { path, file }: LocalFile): Promise<SourceFile | undefined> {
  return findings.attempt(async () => ({ file, content: await readBytes(path, file) }));
}

/** In the order of Python's `sorted`, which compares code points. */
export function sorted<T>(entries: Iterable<[string, T]>): [string, T][] {
  return [...entries]
    .map((entry) => ({ entry, bytes: Buffer.from(entry[0]) }))
    .sort((a, b) => a.bytes.compare(b.bytes))
    .map(({ entry }) => entry);
}

function declaredIn({ options }: Reading, key: RootsKey): string[] {
  return Object.keys(options[key] ?? { base: [] });
}

async function readRoots(reading: Reading, key: RootsKey): Promise<Map<string, Listing[]>> {
  const { options, paths, findings } = reading;
  const foldersOf = (root: string): string[] => paths.glob(root).filter(isFolder);
  const walked = new Map<string, Listing>();
  const list = async (roots: readonly string[]): Promise<Listing[]> => {
    for (const root of roots) {
      for (const folder of foldersOf(root).filter((folder) => !walked.has(folder))) {
        paths.used.add(await realpath(folder));
        // Salt reads the pillar without its file server, so none of that server's rules apply.
        walked.set(
          folder,
          await walk(folder, key === 'file_roots' ? rulesFor(options, root) : NO_RULES, paths, findings),
        );
      }
    }
    return roots.flatMap(foldersOf).map((folder) => walked.get(folder) as Listing);
  };

  const configured = options[key];
  if (!configured) {
    const listings = await list(DEFAULT_ROOTS[key]);
    const usual = key === 'file_roots' ? 'salt' : 'pillar';
    if (listings.length === 0 && isFolder(join(paths.dir, usual))) {
      reading.say('warning', [key], `${usual}/ is not pushed: name it in ${key}, or pass --map /srv/${usual}=${usual}`);
    }
    return new Map([['base', listings]]);
  }

  const environments = new Map<string, Listing[]>();
  for (const [env, roots] of Object.entries(configured)) {
    const variable = (root: string): boolean => env === ANY_ENV && root.includes(ANY_ENV);
    for (const [index, root] of roots.entries()) {
      if (variable(root) || foldersOf(root).length > 0) continue;
      paths.used.add(paths.resolve(root));
      const reason = paths.glob(root).length > 0 ? `${root} is not a folder` : paths.missing(root);
      // Salt's own sample config lists the SPM folders, which few masters have.
      const harmless = isGlob(root) || root.startsWith('/srv/spm/');
      reading.say(harmless ? 'warning' : 'error', [key, env, index], `${key}: ${reason}`);
    }
    environments.set(env, await list(roots.filter((root) => !variable(root))));
    for (const name of roots.filter(variable).flatMap((root) => namesFilling(reading, root))) {
      if (Object.hasOwn(configured, name)) continue;
      environments.set(name, await list(roots.map((root) => root.replaceAll(ANY_ENV, name))));
    }
  }
  return environments;
}

/** The environments for which a root that holds `__env__` exists. */
function namesFilling({ paths }: Reading, root: string): string[] {
  const [before = '', after = ''] = paths.resolve(root).split(ANY_ENV);
  const restOfPart = after.split('/')[0] ?? '';
  return paths
    .glob(`${before}*${restOfPart}`)
    .map((path) => path.slice(before.length, path.length - restOfPart.length));
}

/** Salt tries its patterns on the full path too. That is the one in the config, not where the checkout happens to be. */
function rulesFor(options: Reading['options'], root: string): WalkRules {
  const regexes = options.file_ignore_regex.map((pattern) => compileRegex(pattern));
  const matches = (path: string): boolean =>
    regexes.some((regex) => regex.test(path)) || options.file_ignore_glob.some((glob) => fnmatch(path, glob));
  return {
    followSymlinks: options.fileserver_followsymlinks,
    ignoreSymlinks: options.fileserver_ignoresymlinks,
    ignores: (path) => matches(path) || matches(posix.join('/', root, path)),
  };
}
