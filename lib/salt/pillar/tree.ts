/** The pillar's files, found by environment and SLS name. */
import { decodeSource, type TemplateSource } from '../render/index.ts';

export interface PillarFile {
  /** Its name in messages. */
  readonly file: string;
  readonly content: Uint8Array;
}

/** `pillar_roots`, with each environment's roots merged. An environment named `__env__` answers for all others. */
export interface PillarTree {
  /** In the order of the config. */
  envs(): string[];
  list(env: string): string[];
  read(env: string, path: string): PillarFile | undefined;
}

export interface SlsFile {
  /** From the root of the tree. */
  readonly path: string;
  readonly found: PillarFile;
}

const texts = new WeakMap<PillarFile, TemplateSource>();
const names = new WeakMap<PillarTree, Map<string, string[]>>();

export function sourceOf(found: PillarFile): TemplateSource {
  const source = texts.get(found) ?? { file: found.file, source: decodeSource(found.content, found.file) };
  texts.set(found, source);
  return source;
}

export function findSls(tree: PillarTree, env: string, sls: string): SlsFile | undefined {
  const stem = sls.replaceAll('.', '/');
  for (const path of [`${stem}.sls`, `${stem}/init.sls`]) {
    const found = tree.read(env, path);
    if (found) return { path, found };
  }
  return undefined;
}

/** Sorted, which is the order in which a glob merges them. */
export function slsNames(tree: PillarTree, env: string): string[] {
  // A minion may name any environment, so only the declared ones are remembered.
  const known = tree.envs().includes(env) ? (names.get(tree) ?? new Map<string, string[]>()) : undefined;
  let result = known?.get(env);
  if (!result) {
    const files = tree.list(env).filter((path) => path.endsWith('.sls'));
    result = [...new Set(files.map((path) => path.replace(/(\/init)?\.sls$/, '').replaceAll('/', '.')))].sort();
    if (known) names.set(tree, known.set(env, result));
  }
  return result;
}
