/**
 * Thousands of distinct RSA-2048 keys in seconds, by pairing up a few primes. They share factors, so they protect
 * nothing, but each costs a master what a real key does.
 */
import { createPrivateKey, createPublicKey, generatePrimeSync } from 'node:crypto';
import { signX931 } from '../../lib/salt/wire/rsa.ts';
import type { KeyPair } from '../../test/support/simulated-minion.ts';

const E = 65537n;
const primes: bigint[] = [];
const pairs: KeyPair[] = [];

function prime(): bigint {
  const candidate = generatePrimeSync(1024, { bigint: true });
  // With the top two bits set, every product has 2048 bits.
  return candidate >> 1022n === 3n && candidate % E !== 1n ? candidate : prime();
}

function inverse(value: bigint, modulus: bigint): bigint {
  let [a, b, x, y] = [value % modulus, modulus, 1n, 0n];
  while (b > 0n) {
    const quotient = a / b;
    [a, b, x, y] = [b, a - quotient * b, y, x - quotient * y];
  }
  return (x + modulus) % modulus;
}

function base64url(value: bigint): string {
  const hex = value.toString(16);
  return Buffer.from(hex.length % 2 ? `0${hex}` : hex, 'hex').toString('base64url');
}

function keyPairOf(p: bigint, q: bigint): KeyPair {
  const d = inverse(E, (p - 1n) * (q - 1n));
  const numbers = { n: p * q, e: E, d, p, q, dp: d % (p - 1n), dq: d % (q - 1n), qi: inverse(q, p) };
  const members = Object.entries(numbers).map(([name, value]) => [name, base64url(value)]);
  const privateKey = createPrivateKey({ format: 'jwk', key: { kty: 'RSA', ...Object.fromEntries(members) } });
  const pem = createPublicKey(privateKey).export({ type: 'spki', format: 'pem' }).toString();
  return { privateKey, pem, tok: signX931(privateKey, 'salt') };
}

export function keyPairs(count: number): KeyPair[] {
  while (pairs.length < count) {
    const fresh = prime();
    for (const earlier of primes) pairs.push(keyPairOf(fresh, earlier));
    primes.push(fresh);
  }
  return pairs.slice(0, count);
}
