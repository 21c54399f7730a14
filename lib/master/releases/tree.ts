import { posix } from 'node:path';

/** A file that the master itself renders. `file` is its name in messages: the path that was pushed, from the config's folder. */
export interface SourceFile {
  readonly file: string;
  readonly content: Uint8Array;
}

/** The environment that stands for every environment which has no roots of its own. */
export const ANY_ENV = '__env__';

/** The path as an index holds it, or undefined when it is absolute or climbs out of its root. */
export function pathInRoot(path: string): string | undefined {
  if (path.includes('\0') || path.startsWith('/')) return undefined;
  const normal = posix.normalize(path).replace(/\/$/, '');
  return normal === '.' || normal === '..' || normal.startsWith('../') ? undefined : normal;
}

/** Files by environment and path, held in memory. An environment's roots are already merged: the first root won. */
export class SourceTree {
  /** `files` has more environments than `declared` where a root's path holds `__env__`: those are found only by name. */
  constructor(
    readonly files: ReadonlyMap<string, ReadonlyMap<string, SourceFile>>,
    readonly declared: readonly string[] = [...files.keys()],
  ) {}

  /** In the order of the config, with `__env__` if it is there. */
  envs(): string[] {
    return [...this.declared];
  }

  /** Sorted. */
  list(env: string): string[] {
    return [...(this.#env(env)?.keys() ?? [])];
  }

  read(env: string, path: string): SourceFile | undefined {
    const inRoot = pathInRoot(path);
    return inRoot === undefined ? undefined : this.#env(env)?.get(inRoot);
  }

  #env(env: string): ReadonlyMap<string, SourceFile> | undefined {
    return this.files.get(env) ?? this.files.get(ANY_ENV);
  }
}
