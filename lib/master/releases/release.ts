import * as z from 'zod';
import { type Config, DEFAULT_CONFIG } from '../config/config.ts';
import { bytes, chunkHash, joinChunks, type ReadChunk } from './chunks.ts';
import { FileIndex } from './file-index.ts';
import { decodePillar, decodeReactor, PillarSources } from './sources.ts';
import { type SourceFile, SourceTree } from './tree.ts';

export const RELEASE_FORMAT = 1;

const gitCommit = z.object({ remote: z.string(), ref: z.string(), commit: z.string() });
export type GitCommit = z.infer<typeof gitCommit>;

/** The root of a release. It is small: the file index and the pillar are named by their chunks and read when needed. */
export const manifest = z.object({
  format: z.literal(RELEASE_FORMAT, { error: 'this release was made by another version of Saltern' }),
  /** The `Config` as JSON, less `opts`. */
  config: z.string(),
  opts: bytes.optional(),
  files: z.array(chunkHash),
  pillar: z.array(chunkHash),
  reactor: z.array(chunkHash),
  commits: z.array(gitCommit),
});
export type Manifest = z.infer<typeof manifest>;

/** One config with its trees, which never changes. */
export class Release {
  readonly config: Config;

  constructor(
    readonly id: string,
    readonly manifest: Manifest,
    readonly readChunk: ReadChunk,
  ) {
    this.config = { ...DEFAULT_CONFIG, ...JSON.parse(manifest.config), opts: manifest.opts };
  }

  readonly files = this.#part('files', FileIndex.decode, new FileIndex([]));
  readonly pillar = this.#part('pillar', decodePillar, new PillarSources(new SourceTree(new Map()), []));
  readonly reactor = this.#part<SourceFile[]>('reactor', decodeReactor, []);

  /** A whole file of the file server. */
  async readFile(saltenv: string, path: string): Promise<Buffer | undefined> {
    const file = (await this.files()).find(saltenv, path);
    return file && joinChunks(file.chunks, this.readChunk);
  }

  /** Reads a part once. A read that failed is not remembered. */
  #part<T>(part: 'files' | 'pillar' | 'reactor', decode: (encoded: Buffer) => T, empty: T): () => Promise<T> {
    let loading: Promise<T> | undefined;
    return () => {
      loading ??= joinChunks(this.manifest[part], this.readChunk)
        .then((encoded) => (encoded.length > 0 ? decode(encoded) : empty))
        .catch((error) => {
          loading = undefined;
          throw error;
        });
      return loading;
    };
  }
}
