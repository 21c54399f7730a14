/** Checks that need both the config and the trees. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { PillarSources } from '../../master/releases/sources.ts';
import { isFolder, type LocalFile, NO_RULES, walk } from './listing.ts';
import type { Reading } from './reading.ts';
import { readBytes } from './text.ts';
import type { Environments } from './trees.ts';

type Plain = Readonly<Record<string, unknown>>;

function strings(value: unknown): string[] {
  return [value].flat().filter((item) => typeof item === 'string');
}

function servedFiles({ listings }: Environments): [string, LocalFile][] {
  return [...listings.values()].flatMap((listing) => [...listing.files]);
}

/** Salt prefers a tree's own `vault.py` to the one it ships. Saltern would run its own, and give another pillar. */
export async function checkOwnModules(
  { paths, findings }: Reading,
  plain: Plain,
  fileServer: Environments,
): Promise<void> {
  const configured = [plain.ext_pillar ?? []].flat().flatMap((entry) => Object.keys(entry ?? {}));
  const folders = [
    ...strings([plain.extension_modules, plain.module_dirs].flat()).flatMap((dir) => [
      `${dir}/pillar`,
      `${dir}/_pillar`,
    ]),
    ...strings(plain.pillar_dirs),
  ];
  const modules = [
    ...servedFiles(fileServer).flatMap(([path, file]) =>
      /^_pillar\/[^/]+(\/__init__)?\.py$/.test(path) ? [file] : [],
    ),
    ...folders.flatMap((dir) => paths.glob(`${dir}/*.py`)).map((path) => ({ path, file: paths.show(path) })),
  ];
  for (const { path, file } of modules) {
    const source = (await findings.attempt(() => readBytes(path, file)))?.toString() ?? '';
    const virtual = /^__virtualname__\s*=\s*['"](\w+)['"]/m.exec(source)?.[1];
    const name = virtual ?? /([^/]+?)(\/__init__)?\.py$/.exec(file)?.[1] ?? '';
    if (!configured.includes(name) || !['vault', 'http_json', 'git', 'lambda'].includes(name)) continue;
    findings.error(
      { file, line: 1 },
      `Salt runs this module for the ext_pillar ${name}, and Saltern would run its built-in one instead. ` +
        'Remove the module if the built-in one will do, or move its code behind a `lambda` ext_pillar',
    );
  }
}

/** Thorium is refused; this gives the block that does what its `key.timeout` did. */
export async function suggestReaping({ paths, findings, say }: Reading, plain: Plain): Promise<void> {
  const engines = JSON.stringify(plain.engines ?? '');
  const key = engines.includes('"thorium"') ? 'engines' : Object.keys(plain).find((name) => name.startsWith('thorium'));
  if (!key || !findings.list().some(({ level, message }) => level === 'error' && message.startsWith(`${key} `))) return;
  const roots = Object.values(plain.thorium_roots ?? { base: ['/srv/thorium'] }).flatMap(strings);
  let block = '{after: 7d}';
  for (const root of roots.map((path) => paths.resolve(path)).filter(isFolder)) {
    for (const { path, file } of (await walk(root, NO_RULES, paths, findings)).files.values()) {
      const source = (await findings.attempt(() => readBytes(path, file)))?.toString() ?? '';
      const [, action, seconds] = /key\.timeout[\s\S]*?\b(delete|reject):\s*(\d+)/.exec(source) ?? [];
      if (seconds) block = `{after: ${seconds}s, action: ${action}}`;
    }
  }
  say('error', [key], `in place of Thorium's key.timeout, write: saltern: {reaping: ${block}}`);
}

/** Any accepted minion can read every file of every environment. */
export function checkExposure(
  { paths, findings, options }: Reading,
  fileServer: Environments,
  configFiles: readonly string[],
  pillar: PillarSources,
): void {
  const served = new Set(servedFiles(fileServer).map(([, { file }]) => file));
  const pillarFiles = [...pillar.roots.files.values()].flatMap((files) => [...files.values()]);
  const gpgDir = paths.resolve(options.gpg_keydir || 'gpgkeys');
  const exposed = [
    configFiles.map((path) => paths.show(path)).find((file) => served.has(file)),
    pillarFiles.find(({ file }) => file.endsWith('.sls') && served.has(file))?.file,
    existsSync(gpgDir) ? [...served].find((file) => file.startsWith(join(paths.show(gpgDir), '/'))) : undefined,
  ];
  for (const file of exposed) {
    if (file)
      findings.add(
        'warning',
        { file },
        'it is under file_roots, so every accepted minion can read it and its neighbours',
      );
  }
}
