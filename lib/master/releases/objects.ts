/** A release's sealed objects in the bucket. None is ever changed or removed, so a cached one cannot be stale. */
import { LRUCache } from 'lru-cache';
import { PREFIXES } from '../../manifest.ts';
import { pack, unpackPlain } from '../../salt/wire/msgpack.ts';
import { type Master, perMaster } from '../master.ts';
import { hashChunk } from './chunks.ts';
import { type Manifest, manifest, Release } from './release.ts';

const CHUNK_CACHE_BYTES = 192 * 1024 * 1024;
const ID_LENGTH = 12;

/** A plain hash in the key would let a reader of the bucket test a guess at the content. */
function chunkKey(master: Master, hash: string): string {
  return `${PREFIXES.releases}chunks/${master.keyring.name(hash)}`;
}

function manifestKey(id: string): string {
  return `${PREFIXES.releases}manifests/${id}`;
}

async function readObject(master: Master, key: string): Promise<Buffer> {
  const sealed = await master.bucket.get(key);
  if (!sealed) throw new Error(`${key} is missing from the bucket; \`saltern push --repair\` restores it`);
  return master.keyring.unseal(sealed, key);
}

function writeObject(master: Master, key: string, content: Uint8Array): Promise<void> {
  return master.bucket.put(key, master.keyring.seal(content, key));
}

const chunkCache = perMaster(
  (master) =>
    new LRUCache<string, Buffer>({
      maxSize: CHUNK_CACHE_BYTES,
      sizeCalculation: (chunk) => chunk.length + 256,
      ignoreFetchAbort: true,
      fetchMethod: (hash) => readObject(master, chunkKey(master, hash)),
    }),
);

const releaseCache = perMaster(
  (master) =>
    new LRUCache<string, Release>({
      max: 2,
      ignoreFetchAbort: true,
      fetchMethod: async (id) => {
        const stored = manifest.parse(unpackPlain(await readObject(master, manifestKey(id))));
        return releaseOf(master, id, stored);
      },
    }),
);

export function releaseOf(master: Master, id: string, root: Manifest): Release {
  return new Release(id, root, (hash) => chunkCache(master).forceFetch(hash));
}

export function loadRelease(master: Master, id: string): Promise<Release> {
  return releaseCache(master).forceFetch(id);
}

export function hasChunk(master: Master, hash: string): Promise<boolean> {
  return master.bucket.has(chunkKey(master, hash));
}

export function storeChunk(master: Master, content: Uint8Array): Promise<void> {
  return writeObject(master, chunkKey(master, hashChunk(content)), content);
}

/** Gives the release's id, which is the same for the same content. */
export async function storeManifest(master: Master, root: Manifest): Promise<string> {
  const packed = pack(root);
  const id = master.keyring.name(packed).slice(0, ID_LENGTH);
  await writeObject(master, manifestKey(id), packed);
  return id;
}
