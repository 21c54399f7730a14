import fc from 'fast-check';
import { beforeAll, expect, test } from 'vitest';
import { expression, misuse, regexUse, template } from './generate.ts';
import { compareWithSalt } from './oracle.ts';

const seed = Number(process.env.JINJA_SEED ?? 1);
const numRuns = Number(process.env.JINJA_RUNS ?? 400);

const printed = (code) => ({ source: `{{ ${code} }}` });
const KINDS = {
  misuses: misuse.map((source) => ({ source })),
  expressions: expression.map(printed),
  'regular expressions': regexUse.map(printed),
  'scopes and whitespace': fc.record({
    source: template,
    options: fc.record({ trimBlocks: fc.boolean(), lstripBlocks: fc.boolean() }),
  }),
};
let results = [];

beforeAll(() => {
  const cases = Object.entries(KINDS).flatMap(([kind, arbitrary]) =>
    fc.sample(arbitrary, { seed, numRuns, unbiased: true }).map((one) => ({ ...one, kind })),
  );
  results = compareWithSalt(cases);
}, 120_000);

test.each(Object.keys(KINDS))(
  `generated %s never differ from Salt, and enough of them render (seed ${seed})`,
  (kind) => {
    const withVerdict = (verdict) => results.filter((result) => result.kind === kind && result.verdict === verdict);
    expect(withVerdict('differs')).toEqual([]);
    // Saltern checks the type of an argument even where Salt happens not to use it.
    if (kind === 'misuses') expect(withVerdict('stricter').length).toBeLessThan(numRuns * 0.03);
    else expect(withVerdict('stricter')).toEqual([]);
    expect(withVerdict('same').length).toBeGreaterThan(numRuns * (kind === 'misuses' ? 0.15 : 0.75));
  },
);
