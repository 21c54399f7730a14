import { deflateRawSync, inflateRawSync } from 'node:zlib';
import { PREFIXES } from '../../manifest.ts';
import type { Loose, Value } from '../../salt/value.ts';
import { pack, unpack } from '../../salt/wire/msgpack.ts';
import { type Master, randomId } from '../master.ts';
import { inParallel } from '../parallel.ts';
import { sortable } from './kind.ts';

/** A Salt value of any size, as an item holds it. Reading the item does not decode or fetch it. */
export type Stash = { packed: Uint8Array } | { deflated: Uint8Array } | { object: string };

/** A write is billed by the kilobyte, and beyond this an object is the cheaper place. */
const MAX_INLINE_BYTES = 16 * 1024;
const MIN_DEFLATED_BYTES = 600;

const EXPIRING = `${PREFIXES.values}until/`;
const KEPT = `${PREFIXES.values}kept/`;

/** With no `expiresAt`, whoever replaces or removes the item has to `discard` its stash afterwards. */
export async function stash(master: Master, value: Loose, expiresAt?: number): Promise<Stash> {
  const packed = pack(value);
  if (packed.length < MIN_DEFLATED_BYTES) return { packed };
  const deflated = deflateRawSync(packed, { level: 3 });
  if (deflated.length <= MAX_INLINE_BYTES) return { deflated };
  const object = `${expiresAt === undefined ? KEPT : `${EXPIRING}${sortable(expiresAt)}-`}${randomId(master)}`;
  await master.bucket.put(object, master.keyring.seal(deflated, object));
  return { object };
}

/** The value as msgpack, which is also how the operator API carries it. */
export async function unstashPacked(master: Master, stashed: Stash): Promise<Uint8Array> {
  if ('packed' in stashed) return stashed.packed;
  if ('deflated' in stashed) return inflateRawSync(stashed.deflated);
  const sealed = await master.bucket.get(stashed.object);
  if (!sealed) throw new Error(`the stored value ${stashed.object} is not in the bucket`);
  return inflateRawSync(master.keyring.unseal(sealed, stashed.object));
}

export async function unstash(master: Master, stashed: Stash): Promise<Value> {
  return unpack(await unstashPacked(master, stashed));
}

export async function discard(master: Master, stashed: Stash | undefined): Promise<void> {
  if (stashed && 'object' in stashed) await master.bucket.delete(stashed.object);
}

/** An item outlives its expiry while it has work to do, so its values get this much longer. */
const GRACE_MS = 15 * 24 * 3600_000;

export async function discardExpired(master: Master): Promise<void> {
  const newestExpired = `${EXPIRING}${sortable(master.now() - GRACE_MS)}`;
  const expired = (await master.bucket.list(EXPIRING, 1000)).filter((key) => key < newestExpired);
  await inParallel(expired, (key) => master.bucket.delete(key));
}
