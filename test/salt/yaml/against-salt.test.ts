import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { repr } from '../../../lib/salt/python/text.ts';
import { SourceError } from '../../../lib/salt/source-error.ts';
import { Float } from '../../../lib/salt/value.ts';
import { dumpYaml, parseYaml } from '../../../lib/salt/yaml/index.ts';
import { parseSimple } from '../../../lib/salt/yaml/simple.ts';
import { askSalt } from '../../support/salt-python.ts';

const RUNS = Number(process.env.FUZZ_RUNS ?? 2000);
const sample = (arbitrary) => fc.sample(arbitrary, { seed: 7, numRuns: RUNS });
const joined = (pieces, maxLength) =>
  fc.array(fc.constantFrom(...pieces), { maxLength, size: 'max' }).map((parts) => parts.join(''));

const DOCUMENTS = [
  '',
  '# only a comment',
  '---\na: 1\n...\n',
  '%YAML 1.1\n---\na: y',
  'name: Zoë Ærø 東京 🙂\nclé: été  \n',
  'a:\n- 1\n- - 2\n  - 3\n- b: 4\n  c: 5\n',
  'a: [\n  1,\n  2,\n]\n',
  'a:\n  b:\n    c: {d: 1,\n  e: [2,\n3], f: some\n  words}\n    g: 4\n',
  'a:\n  - b: [1,\n  2]\n    c: 3\n  - 4\n',
  'a:\n  b: "one\ntwo\n\n three"\n  c: \'four\n  five\'\n',
  'a: one\n  two\n\n  three\n',
  'a: "x"# comment\nb: c#d\n',
  'a: "\\t\\x41\\u00e9\\/\\e\\N\\_ \\\n  b"',
  "a: 'it''s'\nb: http://x:80/?a=b#c\nc: [http://x:80/a, 'b:c', d:e]\n",
  ...['|', '>', '|-', '>-', '|+', '>+', '|2'].flatMap((style) =>
    ['', '\n', '\n\n', '\n  ', '\n    ', '\n# c', '\nb: 1'].map(
      (end) => `a: ${style}\n  one\n    two\n\n  three${end}`,
    ),
  ),
  'a: |\nb: >\n\nc: |',
  'a: &x {k: 1}\nb: *x\nc: [*x, *x]\n',
  'a: &x {k: 1, l: 2}\nb:\n  m: 0\n  <<: *x\n  k: 3\n',
  'a: &x {k: 1}\nb: &y {l: 2}\nc:\n  <<: [*x, *y]\n',
  'a: &x {k: 1}\nb: &y {k: 2}\nc:\n  <<: [*x, *y]\n',
  'a: &x {k: 1}\nb: &y {k: 2}\nc:\n  <<: [*x, *y]\n  k: 3\n',
  'a: &x {k: 1}\nb: &y {<<: *x, l: 2}\nc:\n  <<: *y\n  <<: {m: 3}\n',
  'a:\n  <<: 1\n',
  'a: &x 1\nb: &x 2\n',
  '"<<": 1\n=: 2\n',
  '1: a\n1.5: b\nno: c\n~: d\n"1": e\n2024-01-02: f\n',
  '1: a\ntrue: b\n',
  '1: a\n1.0: b\n',
  '? a\n: b\n? c\n',
  '[a]: b',
  '{a, b: , "c":1}',
  '[a: 1, b]',
  'a: !!str 1\nb: !!int "010"\nc: !!float 1\nd: !!bool yes\ne: !!null x\nf: !!binary aGk\ng: !!python/unicode x\n',
  'a: !!python/tuple [1]',
  'a: b: c',
  'a:\n\tb: 1',
  'a:\tb\t# c\n',
  'a: 1\n b: 2',
  "a: 'x''",
  'a: @x',
  'a: %x',
  'a: *',
  'a: -\n',
  'a: \x07',
];

/** As editors save them. */
const SAVED = DOCUMENTS.flatMap((text) => [text, text.replaceAll('\n', '\r\n'), `\ufeff${text}`]);

const SCALARS = sample(
  fc.oneof(
    joined([...'00011789_.:-+', '0x', '0b', '0o', 'e', 'E+', 'f', '59', '60', '9'.repeat(20)], 6),
    joined(['y', 'n', 'o', 'N', 'O', 'es', 'ff', 'FF', 'ull', 'True', '~', '.', '-', 'inf', 'NaN', '=', '<'], 3),
  ),
).map((scalar) => `a: ${scalar}\n`);

const PIECES = [
  'a',
  'b',
  'c: ',
  'd:',
  '1',
  ' ',
  ' ',
  '\n',
  '\n  ',
  '\n ',
  '- ',
  ': ',
  ', ',
  ' #',
  '\t',
  '? ',
  '&x ',
  '*x',
];
const SCRAMBLED = sample(joined([...PIECES, ...'[]{}"\'|>:-\\!'], 10));

const text = joined([...'ab1 \n:#-\'"é[,?\t', ' ', 'no', '🙂', 'some words ', 'a longer run of words '], 14);
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.oneof(
      text,
      fc.constantFrom(null, true, 0, -5, '2024-01-02', ...[1, 1e20, 2.5e-9, 1 / 0].map((n) => new Float(n))),
    ),
    fc.array(tie('value'), { maxLength: 4 }),
    fc.array(fc.tuple(text, tie('value')), { maxLength: 4 }).map((entries) => new Map(entries)),
  ),
}));
const DUMPS = sample(fc.tuple(value, fc.constantFrom(true, false, null)));

/** With the lines of spaces that Jinja's tags leave behind. */
const blockLine = fc.tuple(fc.constantFrom(0, 2, 4, 4, 4, 6), fc.constantFrom('', '', 't', 'u ', '# c', 'z: 1'));
const BLOCKS = sample(
  fc.tuple(
    fc.constantFrom('x: ', '- ', 'x:\n  y: ', 'x:\n- y: ', 'x:\n  - ', ''),
    fc.constantFrom('|', '>', '|-', '>-', '|+', '>+', '|2', '>2-'),
    fc
      .array(blockLine, { maxLength: 5 })
      .map((lines) => lines.map(([n, text]) => `\n${' '.repeat(n)}${text}`).join('')),
    fc.constantFrom('', '\n', '\nk: 1\n'),
  ),
).map((parts) => parts.join(''));

const outlineLine = fc.tuple(
  fc.constantFrom('', '', '', '  ', '  ', '    ', ' '),
  fc.constantFrom('a:', 'b:', 'c:', 'd:', '-', '- e:', '- f:', '- -', 'on:', '1:', '# x:'),
  fc.constantFrom(
    '',
    '',
    '',
    ' ',
    ' 1',
    ' ~',
    ' no  ',
    ' x é # c',
    " 'q #'",
    ' "q"#',
    ' u:1#c',
    ' u:',
    ' u: v',
    ' .',
    'x',
  ),
);
const OUTLINES = sample(fc.array(outlineLine, { maxLength: 5 })).map((lines) =>
  lines.map((line) => line.join('')).join('\n'),
);

const TEXTS = [...SAVED, ...SCALARS, ...SCRAMBLED, ...BLOCKS, ...OUTLINES];
const answers = askSalt(
  `
import salt.utils.yaml
def answer(subject, *flow):
    if flow:
        return salt.utils.yaml.safe_dump(subject, default_flow_style=flow[0]).strip().removesuffix("\\n...")
    try:
        return repr(salt.utils.yaml.safe_load(subject))
    except Exception:
        return "refused"
`,
  [...TEXTS.map((document) => [document]), ...DUMPS],
);

const readings = new Map(TEXTS.map((document, n) => [document, answers[n]]));

function differences(documents) {
  return documents.flatMap((document) => {
    const salt = readings.get(document);
    let ours: string;
    try {
      ours = repr(parseYaml(document, 'a.sls'));
    } catch (error) {
      if (!(error instanceof SourceError)) throw error;
      ours = 'refused';
    }
    return ours === salt ? [] : [{ document, salt, ours }];
  });
}

describe("against Salt's own loader and dumper", () => {
  it('reads or refuses each document of the corpus alike', () => {
    expect(differences(SAVED)).toEqual([]);
  });

  it('reads seeded scalars alike', () => {
    expect(differences(SCALARS)).toEqual([]);
  });

  it('never reads scrambled syntax or blocks as another value', () => {
    expect(
      differences([...SCRAMBLED, ...BLOCKS]).filter(({ salt, ours }) => salt !== 'refused' && ours !== 'refused'),
    ).toEqual([]);
  });

  it('takes the shortcut for plain outlines only where Salt gives the same', () => {
    const taken = [...OUTLINES, ...SCRAMBLED].filter(parseSimple);
    expect(differences(taken)).toEqual([]);
    expect(taken.length).toBeGreaterThan(RUNS / 20);
  });

  it('writes seeded values character for character', () => {
    const written = DUMPS.map(([value, flow], n) => ({
      ours: dumpYaml(value, { flow }),
      salt: answers[TEXTS.length + n],
    }));
    expect(written.filter(({ ours, salt }) => ours !== salt).slice(0, 5)).toEqual([]);
  });
});
