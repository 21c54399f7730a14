/** The RSA operations of Salt's protocol. */
import * as crypto from 'node:crypto';
import { LRUCache } from 'lru-cache';

const ENCRYPTION_HASHES = { 'OAEP-SHA1': 'sha1', 'OAEP-SHA224': 'sha224' } as const;
const SIGNING_HASHES = { 'PKCS1v15-SHA1': 'sha1', 'PKCS1v15-SHA224': 'sha224' } as const;

export interface Algorithms {
  readonly encryption: keyof typeof ENCRYPTION_HASHES;
  readonly signing: keyof typeof SIGNING_HASHES;
}

/** Minions before 3006.9 name none and mean these. */
export const DEFAULT_ALGORITHMS: Algorithms = { encryption: 'OAEP-SHA1', signing: 'PKCS1v15-SHA1' };

export function isEncryption(name: unknown): name is Algorithms['encryption'] {
  return typeof name === 'string' && Object.hasOwn(ENCRYPTION_HASHES, name);
}

export function isSigning(name: unknown): name is Algorithms['signing'] {
  return typeof name === 'string' && Object.hasOwn(SIGNING_HASHES, name);
}

export function encrypt(key: crypto.KeyObject, data: string | Uint8Array, { encryption }: Algorithms): Buffer {
  return crypto.publicEncrypt({ key, oaepHash: ENCRYPTION_HASHES[encryption] }, Buffer.from(data));
}

export function decrypt(key: crypto.KeyObject, data: Uint8Array, { encryption }: Algorithms): Buffer | undefined {
  try {
    return crypto.privateDecrypt({ key, oaepHash: ENCRYPTION_HASHES[encryption] }, data);
  } catch {
    return undefined;
  }
}

export function sign(key: crypto.KeyObject, data: Uint8Array, { signing }: Algorithms): Buffer {
  return crypto.sign(SIGNING_HASHES[signing], data, key);
}

export function verify(
  key: crypto.KeyObject,
  data: Uint8Array,
  signature: Uint8Array,
  { signing }: Algorithms,
): boolean {
  return crypto.verify(SIGNING_HASHES[signing], data, key, signature);
}

// Node refuses X9.31 padding without a hash id, which is how Salt uses it, so the block is laid out here.

const moduli = new WeakMap<crypto.KeyObject, Buffer>();

function modulusOf(key: crypto.KeyObject): Buffer {
  const modulus = moduli.get(key) ?? Buffer.from(key.export({ format: 'jwk' }).n ?? '', 'base64url');
  moduli.set(key, modulus);
  return modulus;
}

function x931Block(message: string, size: number): Buffer {
  const tail = Buffer.concat([Buffer.of(0xba), Buffer.from(message), Buffer.of(0xcc)]);
  return Buffer.concat([Buffer.of(0x6b), Buffer.alloc(size - 1 - tail.length, 0xbb), tail]);
}

/** The modulus less the number. */
function complement(number: Buffer, modulus: Buffer): Buffer {
  const difference = BigInt(`0x${modulus.toString('hex')}`) - BigInt(`0x${number.toString('hex')}`);
  return Buffer.from(difference.toString(16).padStart(modulus.length * 2, '0'), 'hex');
}

export function signX931(key: crypto.KeyObject, message: string): Buffer {
  const modulus = modulusOf(key);
  const padding = crypto.constants.RSA_NO_PADDING;
  const signature = crypto.privateEncrypt({ key, padding }, x931Block(message, modulus.length));
  const other = complement(signature, modulus);
  return signature.compare(other) < 0 ? signature : other;
}

export function verifyX931(key: crypto.KeyObject, message: string, signature: Uint8Array): boolean {
  const modulus = modulusOf(key);
  if (signature.length !== modulus.length || modulus.compare(signature) <= 0) return false;
  const block = crypto.publicDecrypt({ key, padding: crypto.constants.RSA_NO_PADDING }, signature);
  const expected = x931Block(message, modulus.length);
  return block.equals(expected) || complement(block, modulus).equals(expected);
}

export interface PublicKey {
  readonly object: crypto.KeyObject;
  /** The one spelling of this key, as a minion writes it, so equal key material gives equal text. */
  readonly pem: string;
}

const MIN_BITS = 1024;
const MAX_BITS = 16384;
const PUBLIC_PEM = /-----BEGIN (RSA )?PUBLIC KEY-----([\sA-Za-z0-9+/=]+)-----END (?:RSA )?PUBLIC KEY-----/;

/** OpenSSL takes longer to parse a key than to use it. */
const parsed = new LRUCache<string, PublicKey>({ max: 5000 });

/** `undefined` unless the text holds a usable RSA public key. */
export function parsePublicKey(text: string): PublicKey | undefined {
  const known = parsed.get(text);
  if (known) return known;
  const [, pkcs1, base64] = (text.length < 8192 && PUBLIC_PEM.exec(text)) || [];
  if (!base64) return undefined;
  try {
    const key = Buffer.from(base64, 'base64');
    const object = crypto.createPublicKey({ key, format: 'der', type: pkcs1 ? 'pkcs1' : 'spki' });
    const bits = object.asymmetricKeyDetails?.modulusLength ?? 0;
    if (object.asymmetricKeyType !== 'rsa' || bits < MIN_BITS || bits > MAX_BITS) return undefined;
    const result = { object, pem: object.export({ type: 'spki', format: 'pem' }).toString() };
    parsed.set(text, result).set(result.pem, result);
    return result;
  } catch {
    return undefined;
  }
}

/** For a key that was checked when it was stored. */
export function publicKeyOf(pem: string): crypto.KeyObject {
  const key = parsePublicKey(pem);
  if (!key) throw new Error('a stored public key cannot be read');
  return key.object;
}

/** As `salt-key -f` and `master_finger` have it: a hash of the PEM's base64 lines. */
export function fingerprint(pem: string): string {
  const lines = pem.trim().split(/\r?\n/).slice(1, -1);
  const hex = crypto
    .createHash('sha256')
    .update(`${lines.join('\n')}\n`)
    .digest('hex');
  return hex.replace(/(..)(?!$)/g, '$1:');
}
