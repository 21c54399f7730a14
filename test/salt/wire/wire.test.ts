import { createPrivateKey, randomBytes } from 'node:crypto';
import { decode, encode } from '@msgpack/msgpack';
import fc from 'fast-check';
import { beforeAll, describe, expect, test } from 'vitest';
import { Extension, Float, integer } from '../../../lib/salt/value.ts';
import { MAX_DEPTH, MsgpackError, pack, unpack } from '../../../lib/salt/wire/msgpack.ts';
import {
  type Algorithms,
  decrypt,
  encrypt,
  fingerprint,
  parsePublicKey,
  sign,
  signX931,
  verify,
  verifyX931,
} from '../../../lib/salt/wire/rsa.ts';
import { KEY_BYTES, seal, unseal } from '../../../lib/salt/wire/seal.ts';
import { askSalt } from '../../support/salt-python.ts';
import { keyPair, makeKeyPair } from '../../support/simulated-minion.ts';

const SEEDED = { seed: 7, numRuns: 300 };
const bytes = (constraints?: object) => fc.uint8Array(constraints).map((array) => Buffer.from(array));

const scalar = fc.oneof(
  fc.constantFrom(null, true, false),
  fc.bigInt(-(2n ** 63n), 2n ** 64n - 1n).map(integer),
  fc.integer({ min: -70_000, max: 70_000 }),
  fc.double().map((number) => new Float(number)),
  fc.string({ unit: 'binary', maxLength: 300, size: 'medium' }),
  bytes(),
  bytes({ maxLength: 20 }).map((data) => new Extension(78, data)),
);
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    scalar,
    fc.array(tie('value'), { maxLength: 20 }),
    fc.array(fc.tuple(scalar, tie('value'))).map((entries) => new Map(entries)),
  ),
}));

describe('msgpack', () => {
  test('every value comes back exactly, and in order', () => {
    fc.assert(
      fc.property(value, (sent) => {
        const packed = pack(sent as never);
        expect(unpack(packed)).toEqual(sent);
        expect(pack(unpack(packed))).toEqual(packed);
      }),
      SEEDED,
    );
  });

  test('it agrees with another codec, at each boundary of size', () => {
    const sizes = [0, 15, 16, 31, 32, 255, 256, 65_535, 65_536];
    const numbers = [7, 8, 15, 16, 31, 32].flatMap((bits) => [
      2 ** bits - 1,
      2 ** bits,
      -(2 ** bits),
      -(2 ** bits) - 1,
    ]);
    for (const sent of [
      ...numbers,
      -32,
      -33,
      ...sizes.flatMap((size) => ['x'.repeat(size), Array(size).fill(1), Buffer.alloc(size)]),
    ]) {
      expect(pack(sent).equals(encode(sent))).toBe(true);
    }
    expect(decode(pack({ a: [1, 0.5, { b: null }], gone: undefined }))).toEqual({ a: [1, 0.5, { b: null }] });
  });

  test('any bytes give a value or a MsgpackError', () => {
    fc.assert(
      fc.property(bytes(), (sent) => {
        try {
          unpack(sent);
        } catch (error) {
          expect(error).toBeInstanceOf(MsgpackError);
        }
      }),
      { ...SEEDED, numRuns: 5000 },
    );
  });

  test.each([
    ['nested', Buffer.concat([Buffer.alloc(MAX_DEPTH + 1, 0x91), Buffer.of(1)]), /nested more than 200/],
    ['a length that lies', Buffer.of(0xdd, 0xff, 0xff, 0xff, 0xff), /ends in the middle/],
    [
      'millions of values',
      Buffer.concat([Buffer.of(0xdd, 0, 0x40, 0, 0), Buffer.alloc(2 ** 22, 1)]),
      /more than 2000000 values/,
    ],
    ['two messages', Buffer.of(1, 2), /1 bytes follow/],
  ])('a message past a limit is refused by name: %s', (_, sent, message) =>
    expect(() => unpack(sent)).toThrow(message),
  );
});

describe('the ciphers', () => {
  test('a seal opens only with its key and nonce, and not once a bit is changed', () => {
    const key = bytes({ minLength: KEY_BYTES, maxLength: KEY_BYTES });
    fc.assert(
      fc.property(key, value, fc.nat(), (own, sent, bit) => {
        const nonce = 'n'.repeat(32);
        const sealed = seal(own, sent as never, nonce);
        expect(unseal(own, sealed, nonce)).toEqual(sent);
        expect(unseal(own, sealed, 'm'.repeat(32))).toBeUndefined();
        expect(unseal(randomBytes(KEY_BYTES), sealed, nonce)).toBeUndefined();
        sealed[(bit >> 3) % sealed.length] ^= 1 << (bit & 7);
        expect(unseal(own, sealed, nonce)).toBeUndefined();
      }),
      SEEDED,
    );
  });

  test('an X9.31 signature holds for its message and key alone', () => {
    const [own, other] = [keyPair(0), keyPair(1)].map(({ pem }) => parsePublicKey(pem).object);
    fc.assert(
      fc.property(fc.string({ maxLength: 64 }), bytes({ minLength: 128, maxLength: 128 }), (message, noise) => {
        const signature = signX931(keyPair(0).privateKey, message);
        const verdicts = [
          verifyX931(own, message, signature),
          verifyX931(own, `${message}x`, signature),
          verifyX931(other, message, signature),
          verifyX931(own, message, noise),
        ];
        expect(verdicts).toEqual([true, false, false, false]);
      }),
      { ...SEEDED, numRuns: 60 },
    );
  });

  test('a key is read however it was saved, and what is no RSA public key is not', () => {
    const { pem, privateKey } = keyPair(0);
    const pkcs1 = parsePublicKey(pem).object.export({ type: 'pkcs1', format: 'pem' }).toString();
    for (const text of [pem.trim(), `\ufeff${pem.replaceAll('\n', '\r\n')}`, pkcs1])
      expect(parsePublicKey(text).pem).toBe(pem);
    const secret = privateKey.export({ type: 'pkcs8', format: 'pem' }).toString();
    for (const text of ['', pem.slice(0, 100), secret, makeKeyPair(512).pem])
      expect(parsePublicKey(text)).toBeUndefined();
  });
});

describe('against the installed Salt', () => {
  const SALT = `
import datetime, tempfile, os, salt.crypt, salt.payload, salt.utils.crypt
def answer(key, private, public, sealed, signature, encrypted):
    folder = tempfile.TemporaryDirectory()
    paths = [os.path.join(folder.name, name) for name in ("k.pem", "k.pub")]
    for path, text in zip(paths, (private, public)):
        with open(path, "w") as out:
            out.write(text)
    secret, known = salt.crypt.PrivateKey.from_file(paths[0]), salt.crypt.PublicKey.from_file(paths[1])
    box = salt.crypt.Crypticle({}, key)
    values = {"float": 1.0, "big": 2**63, "huge": 2**64, 3: b"\\xff\\x00", "text": "\\ufeffé", "when": datetime.datetime(2024, 1, 2, 3, 4, 5)}
    return [
        salt.payload.dumps(values), box.dumps({"a": 1}, nonce="n" * 32), box.loads(sealed),
        secret.encrypt(b"salt"), known.decrypt(signature).decode(), salt.utils.crypt.pem_finger(paths[1], sum_type="sha256"),
        [known.encrypt(b"wrapped", "OAEP-" + h) for h in ("SHA1", "SHA224")],
        [secret.decrypt(e, "OAEP-" + h).decode() for e, h in zip(encrypted, ("SHA1", "SHA224"))],
        [secret.sign(b"signed", "PKCS1v15-" + h) for h in ("SHA1", "SHA224")],
    ]
`;
  const ALGORITHMS = ['SHA1', 'SHA224'].map(
    (hash) => ({ encryption: `OAEP-${hash}`, signing: `PKCS1v15-${hash}` }) as Algorithms,
  );
  const key = randomBytes(KEY_BYTES);
  const pair = makeKeyPair();
  const known = parsePublicKey(pair.pem).object;
  let salts: Record<string, never>;

  beforeAll(() => {
    const pem = pair.privateKey.export({ type: 'pkcs1', format: 'pem' }).toString();
    const encrypted = ALGORITHMS.map((algorithms) => encrypt(known, 'ours', algorithms));
    const [answer] = askSalt(SALT, [
      [key.toString('base64'), pem, pair.pem, seal(key, ['ours']), signX931(createPrivateKey(pem), 'ours'), encrypted],
    ]);
    const names = ['packed', 'sealed', 'unsealed', 'tok', 'recovered', 'finger', 'encrypted', 'decrypted', 'signed'];
    salts = Object.fromEntries(names.map((name, n) => [name, answer[n]]));
  });

  test("Salt's bytes are read exactly", () => {
    expect([...(unpack(salts.packed) as Map<unknown, unknown>)]).toEqual([
      ['float', new Float(1)],
      ['big', 2n ** 63n],
      ['huge', '18446744073709551616'],
      [3, Buffer.of(0xff, 0)],
      ['text', '\ufeffé'],
      ['when', new Extension(78, Buffer.from('20240102T03:04:05.000000'))],
    ]);
  });

  test('each side opens what the other sealed', () => {
    expect(unseal(key, salts.sealed, 'n'.repeat(32))).toEqual(new Map([['a', 1]]));
    expect(salts.unsealed).toEqual(['ours']);
  });

  test('X9.31 signatures and fingerprints are the same', () => {
    expect([salts.tok, salts.recovered, salts.finger]).toEqual([pair.tok, 'ours', fingerprint(pair.pem)]);
  });

  test.each([0, 1])('encryption and signatures agree for each hash (%d)', (n) => {
    expect([decrypt(pair.privateKey, salts.encrypted[n], ALGORITHMS[n]).toString(), salts.decrypted[n]]).toEqual([
      'wrapped',
      'ours',
    ]);
    expect(sign(pair.privateKey, Buffer.from('signed'), ALGORITHMS[n])).toEqual(salts.signed[n]);
    expect(verify(known, Buffer.from('other'), salts.signed[n], ALGORITHMS[n])).toBe(false);
  });
});
