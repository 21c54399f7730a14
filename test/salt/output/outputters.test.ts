import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { coloured, plain } from '../../../lib/salt/output/colour.ts';
import { formatHighstate, STATE_OUTPUTS } from '../../../lib/salt/output/highstate.ts';
import { formatJson } from '../../../lib/salt/output/json.ts';
import { formatKeys } from '../../../lib/salt/output/keys.ts';
import { formatNested } from '../../../lib/salt/output/nested.ts';
import { formatTxt } from '../../../lib/salt/output/txt.ts';
import { formatYaml } from '../../../lib/salt/output/yaml.ts';
import { dict, Float } from '../../../lib/salt/value.ts';
import { askSalt } from '../../support/salt-python.ts';

const OUTPUT = `
import salt.config, salt.output, salt.transport
from salt.output import highstate, json_out, key, nested, txt, yaml_out
outputters = dict(highstate=highstate, json=json_out, key=key, nested=nested, txt=txt, yaml=yaml_out)
salt.output.get_printout = lambda name, *_, **__: outputters[name].output
def answer(name, data, settings, retcode=0):
    for module in outputters.values():
        module.__opts__ = {**salt.config.DEFAULT_MASTER_OPTS, **settings}
    return outputters[name].output(data, _retcode=retcode).rstrip()
`;

const text = fc.constantFrom('', 'a', 'B', 'two words', 'one\ntwo', 'end\n', '\n\nx', ' é 日本', "it's", '10', 'yes');
const scalar = fc.oneof(
  text,
  fc.constantFrom(null, true, false, 0, -7, 2n ** 63n, new Float(1), new Float(1e21), new Float(0.25)),
);
const { value, mapping } = fc.letrec((tie) => ({
  value: fc.oneof({ maxDepth: 3 }, scalar, fc.array(tie('value'), { maxLength: 3 }), tie('mapping')),
  mapping: fc
    .array(fc.tuple(fc.constantFrom('a', 'b', 'Z', 'é', 'k 1'), tie('value')), { maxLength: 4 })
    .map((entries) => new Map(entries)),
}));
const values = fc.sample(value, { seed: 1, numRuns: 300 });
const oddKeys = [
  [10, 9, 100],
  [10, 9, 'a', null],
].map((keys) => new Map(keys.map((key) => [key, 1])));

const state = fc.record(
  {
    result: fc.constantFrom(true, true, false, null),
    changes: fc.oneof(fc.constant(new Map()), mapping, fc.constant('not a dict')),
    comment: fc.oneof(text, fc.array(text)),
    duration: fc.integer({ min: 0, max: 400_000 }).map((micros) => new Float(micros / 1000)),
    start_time: fc.constant('10:00:01.000123'),
    warnings: fc.constant([
      'A warning that is long enough to be wrapped onto a second line, and then some.',
      'Another',
    ]),
    data: fc.oneof(text, mapping, fc.array(scalar)),
    __parallel__: fc.constant(true),
  },
  { requiredKeys: ['result', 'changes', 'comment', 'duration'] },
);
const runs = fc
  .sample(fc.array(state, { maxLength: 30, size: 'max' }), { seed: 2, numRuns: 60 })
  .map(
    (states) =>
      new Map(
        states.map((fields, n) => [
          `file_|-id${n}_|-${n % 2 ? `id${n}` : '/etc/motd'}_|-managed`,
          dict({ ...fields, __run_num__: (n * 7) % 31 }),
        ]),
      ),
  );

/** Each case is Salt's arguments and what Saltern printed for the same. */
function expectSameAsSalt(cases) {
  const expected = askSalt(
    OUTPUT,
    cases.map(([call]) => call),
  );
  for (const [index, [, ours]] of cases.entries()) expect(ours.trimEnd()).toBe(expected[index]);
}

describe('the same text as the installed Salt', { timeout: 60_000 }, () => {
  test('nested, plain and in colour', () => {
    expectSameAsSalt(
      [...values, ...oddKeys, [Buffer.from('ok')]].flatMap((item, n) =>
        [plain, coloured].map((paint) => [
          ['nested', { web1: item }, { color: paint === coloured }, n % 2],
          formatNested(dict({ web1: item }), { paint, failed: n % 2 === 1 }),
        ]),
      ),
    );
  });

  test('highstate, in every mode', () => {
    expectSameAsSalt(
      [...runs, new Map(), ['No matching sls found', 'two\nlines'], 'The function\nis running'].flatMap((run, n) =>
        STATE_OUTPUTS.map((stateOutput) => {
          const [color, stateVerbose] = [n % 2 === 0, n % 3 > 0];
          return [
            ['highstate', { web1: run }, { color, state_output: stateOutput, state_verbose: stateVerbose }],
            formatHighstate('web1', run, { paint: color ? coloured : plain, stateOutput, stateVerbose }),
          ];
        }),
      ),
    );
  });

  test('json, yaml, txt and keys', () => {
    const keys = ['b', 'B', 'a'].map((id) => ({ section: 'minions_pre', id }));
    const listing = { minions: [], minions_pre: ['b', 'B', 'a'], minions_rejected: [], minions_denied: [] };
    expectSameAsSalt([
      ...values.flatMap((item) => [
        [['json', { web1: item }, {}], formatJson({ web1: item })],
        [['yaml', { web1: item }, {}], formatYaml(dict({ web1: item }))],
        [['txt', { web1: item }, {}], formatTxt('web1', item)],
      ]),
      [['key', listing, { color: true }], formatKeys(keys, Object.keys(listing), coloured)],
      [
        ['key', { local: { 'master.pub': 'aa:bb' } }, { color: false }],
        formatKeys([{ section: 'local', id: 'master.pub', detail: 'aa:bb' }]),
      ],
    ]);
  });
});

describe('text from a minion stays text', () => {
  const odd = 'a\x1b[2J\x07\x08\x9b\x7f\u202eb\rc';
  const fields = dict({ result: false, comment: odd, changes: { [odd]: odd }, warnings: [odd], data: odd });
  const run = new Map([[`${odd}_|-${odd}_|-${odd}x_|-${odd}`, fields.set('start_time', odd).set('duration', odd)]]);

  test.each([
    ['nested', () => formatNested(run)],
    ['highstate', () => formatHighstate(odd, run)],
    ['terse highstate', () => formatHighstate(odd, run, { stateOutput: 'terse' })],
    ['compile errors', () => formatHighstate(odd, [odd])],
    ['json', () => formatJson(run)],
    ['yaml', () => formatYaml(run)],
    ['txt', () => formatTxt(odd, odd)],
    ['keys', () => formatKeys([{ section: 'minions', id: odd, detail: odd }])],
  ])('in %s', (_name, format) => {
    expect(format()).toContain('[2J');
    expect(format()).not.toMatch(/[^\P{Cc}\n]|\u202e/u);
  });

  test('JSON still holds the exact text', () => {
    expect(JSON.parse(formatJson({ odd }))).toEqual({ odd });
  });

  test('an id cannot add a line to the key listing', () => {
    expect(formatKeys([{ section: 'minions_pre', id: 'a\nb' }])).toBe('Unaccepted Keys:\na\\x0ab');
  });
});

test('JSON is strict where Python would write NaN or fail', () => {
  expect(formatJson([new Float(Number.NaN), Buffer.from([0xff])], 0)).toBe(String.raw`["nan", "b'\\xff'"]`);
});

test('the highstate outputter drops nothing from a return that is no state run', () => {
  expect(formatHighstate('web1', dict({ base: ['motd'] }))).toBe('web1:\n    ----------\n    base:\n        - motd');
});

test('binary data is shown, where Salt prints nothing', () => {
  expect(formatNested(Buffer.from([0xff, 0x41]))).toBe("b'\\xffA'");
});
