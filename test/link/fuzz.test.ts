import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { FrameError } from '../../lib/link/relay/framing.ts';
import { isClear } from '../../lib/link/relay/outline.ts';
import { SaltTcp } from '../../lib/link/relay/tcp.ts';
import { Zmtp } from '../../lib/link/relay/zmtp.ts';
import { Extension, Float } from '../../lib/salt/value.ts';
import { pack } from '../../lib/salt/wire/msgpack.ts';
import { saltBin } from '../support/tools.ts';
import vectors from './fixtures/vectors.json' with { type: 'json' };
import { hex } from './links.ts';

const seed = 4506;

const damaged = (bytes) =>
  fc.array(fc.tuple(fc.nat(), fc.nat(3), fc.uint8Array({ maxLength: 3 })), { maxLength: 2 }).map((edits) =>
    edits.reduce((whole, [place, cut, added]) => {
      const at = whole.length - (place % (whole.length + 1));
      return Buffer.concat([whole.subarray(0, at), added, whole.subarray(at + cut)]);
    }, bytes),
  );

/** What a framing makes of a stream that arrives `step` bytes at a time. */
function outcome(framing, stream, step = 1) {
  const seen = [];
  try {
    for (let at = 0; at < stream.length; at += step) {
      for (const { kind, envelope, reply } of framing.read(stream.subarray(at, at + step))) {
        if (kind === 'request') seen.push(reply(envelope).toString('hex'));
        if (kind === 'subscribed') seen.push(framing.publisher(Buffer.from('job')).toString('hex'));
      }
    }
  } catch (error) {
    if (!(error instanceof FrameError)) throw error;
    seen.push(error.message);
  }
  return seen;
}

test('both links make the same of damaged ZMTP, and fail only with a reason', () => {
  const streams = fc
    .constantFrom(...vectors.wire, ...vectors.malformed)
    .chain(({ port, send }) => fc.tuple(fc.constant(port), damaged(hex(send))));
  const cases = fc.sample(streams, { seed, numRuns: 3000 });
  const connector = execFileSync(saltBin('python'), ['-B', `${import.meta.dirname}/connector/read_streams.py`], {
    input: JSON.stringify(cases.map(([port, stream]) => [port, stream.toString('hex')])),
    env: { PYTHONPATH: 'lib/link/connector' },
  });
  const relay = cases.map(([port, stream]) => outcome(new Zmtp(port), stream));
  expect(relay).toEqual(JSON.parse(connector));
  expect(new Set(relay.flat()).size).toBeGreaterThan(50);
}, 30_000);

const value = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.oneof(fc.constant(null), fc.boolean(), fc.maxSafeInteger(), fc.integer({ min: -70_000, max: 70_000 })),
    fc.double().map((number) => new Float(number)),
    fc.oneof(fc.string({ maxLength: 300, size: 'max' }), fc.uint8Array({ maxLength: 300, size: 'max' })),
    fc.uint8Array({ maxLength: 17, size: 'max' }).map((data) => new Extension(78, data)),
    fc.array(tie('value'), { maxLength: 17 }),
    fc.array(fc.tuple(fc.string(), tie('value')), { maxLength: 17 }).map((entries) => new Map(entries)),
  ),
})).value;

test('tcp frames pass unchanged, however the stream is cut', () => {
  const property = fc.property(fc.array(value, { maxLength: 3 }), fc.integer({ min: 1, max: 99 }), (bodies, step) => {
    const frames = bodies.map((body, mid) => pack({ head: { mid }, body }));
    const expected = frames.map((frame) => frame.toString('hex'));
    expect(outcome(new SaltTcp('request'), Buffer.concat(frames), step)).toEqual(expected);
  });
  fc.assert(property, { seed, numRuns: 300 });
});

test('damaged tcp frames and envelopes fail only with a reason', () => {
  const streams = value.chain((load) => damaged(pack({ head: {}, body: { load, enc: 'clear' } })));
  for (const stream of fc.sample(streams, { seed, numRuns: 1000 })) {
    expect(() => outcome(new SaltTcp('request'), stream, 7)).not.toThrow();
    expect(() => isClear(stream.subarray(12))).not.toThrow();
  }
});

test('a tcp message is refused as soon as it declares too large a size', () => {
  expect(outcome(new SaltTcp('request'), hex('82a46865616480a4626f6479db04000000'))).toEqual([
    'a message is over the limit of 67108864 bytes',
  ]);
});
