/** RSA keys that are the same in every run, for a seed that has to replay and for stored fixtures. */
import { checkPrimeSync, createHash, createPrivateKey, createPublicKey } from 'node:crypto';
import { signX931 } from '../../lib/salt/wire/rsa.ts';
import type { KeyPair } from './simulated-minion.ts';

const EXPONENT = 65537n;

function prime(name: string) {
  let candidate = BigInt(`0x${createHash('sha512').update(name).digest('hex')}`) | (3n << 510n) | 1n;
  while (candidate % EXPONENT === 1n || !checkPrimeSync(candidate, { checks: 2 })) candidate += 2n;
  return candidate;
}

function inverse(value: bigint, modulus: bigint) {
  let [rest, nextRest, factor, nextFactor] = [value, modulus, 1n, 0n];
  while (nextRest !== 0n) {
    const times = rest / nextRest;
    [rest, nextRest, factor, nextFactor] = [nextRest, rest - times * nextRest, nextFactor, factor - times * nextFactor];
  }
  return (factor + modulus) % modulus;
}

function base64url(value: bigint) {
  const hex = value.toString(16);
  return Buffer.from(hex.length % 2 ? `0${hex}` : hex, 'hex').toString('base64url');
}

const made = new Map<string, KeyPair>();

/** 1,024 bits, and known to anyone who knows the name. */
export function namedKeyPair(name: string): KeyPair {
  if (!made.has(name)) {
    const [p, q] = [prime(`${name} p`), prime(`${name} q`)];
    const d = inverse(EXPONENT, (p - 1n) * (q - 1n));
    const parts = { n: p * q, e: EXPONENT, d, p, q, dp: d % (p - 1n), dq: d % (q - 1n), qi: inverse(q, p) };
    const key = Object.fromEntries(Object.entries(parts).map(([part, value]) => [part, base64url(value)]));
    const privateKey = createPrivateKey({ key: { kty: 'RSA', ...key }, format: 'jwk' });
    const pem = createPublicKey(privateKey).export({ type: 'spki', format: 'pem' }).toString();
    made.set(name, { privateKey, pem, tok: signX931(privateKey, 'salt') });
  }
  return made.get(name);
}
