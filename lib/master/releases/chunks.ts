import { createHash } from 'node:crypto';
import * as z from 'zod';

/** Content is stored, uploaded and served in pieces of this size, which is also Salt's `file_buffer_size`. */
export const CHUNK_BYTES = 1024 * 1024;

/** `z.instanceof` would not take a Buffer as its input type. */
export const bytes = z.custom<Uint8Array>((value) => value instanceof Uint8Array, 'must be bytes');

export const chunkHash = z.string().regex(/^[0-9a-f]{64}$/);

/** Gives the content that has this SHA-256 hash. */
export type ReadChunk = (hash: string) => Promise<Buffer>;

export function hashChunk(content: Uint8Array): string {
  return createHash('sha256').update(content).digest('hex');
}

export function splitChunks(content: Buffer): Buffer[] {
  return Array.from({ length: Math.ceil(content.length / CHUNK_BYTES) }, (_, index) =>
    content.subarray(index * CHUNK_BYTES, (index + 1) * CHUNK_BYTES),
  );
}

export async function joinChunks(hashes: readonly string[], read: ReadChunk): Promise<Buffer> {
  return Buffer.concat(await Promise.all(hashes.map((hash) => read(hash))));
}
