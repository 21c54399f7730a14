import * as z from 'zod';
import { chunkHash } from './chunks.ts';
import { ANY_ENV, pathInRoot } from './tree.ts';

const servedFile = z.object({
  path: z.string(),
  size: z.number(),
  mode: z.number(),
  /** The whole file's hash, of the config's `hash_type`. */
  hsum: z.string(),
  chunks: z.array(chunkHash),
});
export type ServedFile = z.infer<typeof servedFile>;

const environment = z.object({
  name: z.string(),
  /** False for one that is found only by name, through a root whose path holds `__env__`. */
  listed: z.boolean(),
  files: z.array(servedFile),
  dirs: z.array(z.string()),
  emptyDirs: z.array(z.string()),
  links: z.array(z.tuple([z.string(), z.string()])),
});
export type Environment = z.infer<typeof environment>;

export function encodeFileIndex(environments: readonly Environment[]): Buffer {
  return Buffer.from(JSON.stringify(environments));
}

/** What the file server has. A request can reach only what is named here, so no path can leave its root. */
export class FileIndex {
  readonly #environments: Map<string, Environment & { byPath: Map<string, ServedFile> }>;
  #chunks?: Set<string>;

  constructor(readonly environments: readonly Environment[]) {
    this.#environments = new Map(
      environments.map((env) => [env.name, { ...env, byPath: new Map(env.files.map((file) => [file.path, file])) }]),
    );
  }

  static decode(encoded: Buffer): FileIndex {
    return new FileIndex(z.array(environment).parse(JSON.parse(encoded.toString())));
  }

  envs(): string[] {
    return this.environments.filter((env) => env.listed).map((env) => env.name);
  }

  environment(name: string): (Environment & { byPath: ReadonlyMap<string, ServedFile> }) | undefined {
    return this.#environments.get(name) ?? this.#environments.get(ANY_ENV);
  }

  chunks(): ReadonlySet<string> {
    this.#chunks ??= new Set(this.environments.flatMap((env) => env.files.flatMap((file) => file.chunks)));
    return this.#chunks;
  }

  find(saltenv: string, path: string): ServedFile | undefined {
    const inRoot = pathInRoot(path);
    return inRoot === undefined ? undefined : this.environment(saltenv)?.byPath.get(inRoot);
  }
}
