import { createHash } from 'node:crypto';
import { open } from 'node:fs/promises';
import { inParallel } from '../../master/parallel.ts';
import { CHUNK_BYTES, hashChunk, splitChunks } from '../../master/releases/chunks.ts';
import type { Environment, ServedFile } from '../../master/releases/file-index.ts';
import { SourceError } from '../../salt/source-error.ts';
import type { Findings } from './findings.ts';
import type { LocalFile } from './listing.ts';
import { unreadable } from './text.ts';
import { type Environments, sorted } from './trees.ts';

export interface Chunk {
  readonly size: number;
  read(): Promise<Buffer>;
}

type Hashed = Pick<ServedFile, 'size' | 'hsum' | 'chunks'>;

/** The chunks of a release by hash. Those of files stay on disk until they are asked for, so size does not matter. */
export class Content {
  readonly chunks = new Map<string, Chunk>();

  add(content: Buffer): string[] {
    return splitChunks(content).map((chunk) => {
      const hash = hashChunk(chunk);
      this.chunks.set(hash, { size: chunk.length, read: async () => chunk });
      return hash;
    });
  }

  read(hash: string): Promise<Buffer> {
    return (this.chunks.get(hash) as Chunk).read();
  }

  /** Hashes every file, and describes each environment for the file server. */
  async index({ listings, declared }: Environments, hashType: string, findings: Findings): Promise<Environment[]> {
    const files = new Map(
      [...listings.values()].flatMap(({ files }) => [...files.values()].map((file) => [file.path, file])),
    );
    const hashed = new Map<string, Hashed | undefined>();
    await inParallel(files, async ([path, file]) =>
      hashed.set(path, await findings.attempt(() => this.#addFile(file, hashType))),
    );
    const names = (paths: ReadonlySet<string>): string[] => sorted(paths.entries()).map(([path]) => path);
    return [...listings].map(([name, listing]) => ({
      name,
      listed: declared.includes(name),
      files: sorted(listing.files).flatMap(([path, file]) => {
        const content = hashed.get(file.path);
        return content ? [{ path, mode: file.mode, ...content }] : [];
      }),
      dirs: names(listing.dirs),
      emptyDirs: names(listing.emptyDirs),
      links: sorted(listing.links),
    }));
  }

  async #addFile(file: LocalFile, hashType: string): Promise<Hashed> {
    const whole = createHash(hashType);
    const chunks: string[] = [];
    for (let size = 0; ; ) {
      const offset = size;
      const chunk = await readChunk(file, offset);
      if (chunk.length > 0) {
        const hash = hashChunk(chunk);
        this.chunks.set(hash, { size: chunk.length, read: () => readAgain(file, offset, hash) });
        chunks.push(hash);
        whole.update(chunk);
        size += chunk.length;
      }
      if (chunk.length < CHUNK_BYTES) return { size, hsum: whole.digest('hex'), chunks };
    }
  }
}

async function readAgain(file: LocalFile, offset: number, hash: string): Promise<Buffer> {
  const chunk = await readChunk(file, offset);
  if (hashChunk(chunk) !== hash) throw new SourceError('it changed while it was being pushed; push again', file.file);
  return chunk;
}

async function readChunk({ path, file }: LocalFile, offset: number): Promise<Buffer> {
  try {
    const handle = await open(path);
    try {
      const size = Math.min(CHUNK_BYTES, Math.max(0, (await handle.stat()).size - offset));
      const { buffer, bytesRead } = await handle.read(Buffer.allocUnsafe(size), 0, size, offset);
      return buffer.subarray(0, bytesRead);
    } finally {
      await handle.close();
    }
  } catch (error) {
    throw unreadable(error, file);
  }
}
