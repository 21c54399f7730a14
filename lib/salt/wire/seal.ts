/** Salt's symmetric sealing: AES-192-CBC, then HMAC-SHA256. */
import { createCipheriv, createDecipheriv, createHmac, randomBytes, timingSafeEqual } from 'node:crypto';
import type { Loose, Value } from '../value.ts';
import { pack, unpack } from './msgpack.ts';

/** A key is 24 bytes for AES and 32 for the HMAC. Minions are given it in base64. */
export const KEY_BYTES = 56;

const AES_BYTES = 24;
const BLOCK_BYTES = 16;
const MAC_BYTES = 32;
const MARK = 'pickle::';

function mac(key: Buffer, data: Uint8Array): Buffer {
  return createHmac('sha256', key.subarray(AES_BYTES)).update(data).digest();
}

/** A reply carries its request's `nonce`. */
export function seal(key: Buffer, value: Loose, nonce = ''): Buffer {
  const iv = randomBytes(BLOCK_BYTES);
  const cipher = createCipheriv('aes-192-cbc', key.subarray(0, AES_BYTES), iv);
  const data = Buffer.concat([iv, cipher.update(MARK + nonce), cipher.update(pack(value)), cipher.final()]);
  return Buffer.concat([data, mac(key, data)]);
}

/** `undefined` unless it was sealed with this key and nonce. Throws if it was, and holds no msgpack. */
export function unseal(key: Buffer, sealed: Uint8Array, nonce = ''): Value | undefined {
  const data = sealed.subarray(0, -MAC_BYTES);
  if (data.length < 2 * BLOCK_BYTES || data.length % BLOCK_BYTES !== 0) return undefined;
  if (!timingSafeEqual(mac(key, data), sealed.subarray(-MAC_BYTES))) return undefined;
  const decipher = createDecipheriv('aes-192-cbc', key.subarray(0, AES_BYTES), data.subarray(0, BLOCK_BYTES));
  const padded = decipher.setAutoPadding(false).update(data.subarray(BLOCK_BYTES));
  const prefix = Buffer.from(MARK + nonce);
  if (!prefix.equals(padded.subarray(0, prefix.length))) return undefined;
  return unpack(padded.subarray(prefix.length, padded.length - (padded.at(-1) ?? 0)));
}
