import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { compileTarget, TargetError } from '../../../lib/salt/targeting/index.ts';
import { dict, Float } from '../../../lib/salt/value.ts';
import { askSalt } from '../../support/salt-python.ts';

const DATA = [
  {
    os: 'Ubuntu',
    roles: ['web', 'Db', { tier: 'front' }],
    cpus: 4,
    ratio: new Float(1),
    virtual: true,
    none: null,
    empty: {},
    url: 'http://a:80',
    net: { eth0: { mac: 'AA:bb', up: false }, names: ['x', 'y'] },
    ports: new Map([[80, 'http']]),
    ipv4: ['10.1.2.3', '127.0.0.1'],
    ipv6: ['::1', 'fe80::a:1'],
  },
  { os: 'Débian', roles: 'web', cpus: '4', net: { eth0: 'down' }, 'a:b': 'c', ipv4: ['192.168.0.9'] },
  { os: 'x' },
].map((data) => dict(data));
const MINIONS = ['web1.example.com', 'Db-2', 'a'].map((id, n) => ({ id, grains: DATA[n], pillar: DATA[(n + 1) % 3] }));

const nodegroups = {
  listed: ['a', 'Db-2'],
  spaced: 'a Db-2',
  pattern: 'web\\d',
  either: 'web* or G@os:x',
  nested: 'N@listed and not G@os:x',
  words: ['N@either', 'or', 'L@Db-2'],
};

const RUNS = Number(process.env.FUZZ_RUNS ?? 200);
const sample = (arbitrary) => fc.sample(arbitrary, { seed: 11, numRuns: RUNS });
const joined = (pieces, maxLength, glue = '') =>
  fc.array(fc.constantFrom(...pieces), { minLength: 1, maxLength }).map((parts) => parts.join(glue));

const KEYS = [
  'os',
  'roles',
  'cpus',
  'ratio',
  'virtual',
  'none',
  'empty',
  'url',
  'net',
  'net:eth0',
  'ports',
  'a:b',
  '*',
];
const VALUES =
  'eth0 mac up names tier 0 -1 80 4 1.0 * ubuntu d* WEB DÉB?AN true None aa:BB http //a c x .* front'.split(' ');
const lookup = fc.tuple(fc.constantFrom(...KEYS), joined(VALUES, 2, ':')).map((parts) => parts.join(':'));
const TERMS =
  'web* a * G@os:ubuntu P@os:d.b I@os:x J@os:(x|u) L@a,Db-2 E@.b S@10.0.0.0/8 G|@net|eth0|down N@nested'.split(' ');
const { compound } = fc.letrec((tie) => ({
  compound: fc.oneof(
    { maxDepth: 4 },
    fc.constantFrom(...TERMS),
    fc
      .tuple(tie('compound'), fc.constantFrom('and', 'or', 'not', 'and not'), tie('compound'))
      .map((words) => words.join(' ')),
    tie('compound').map((inner) => `not ( ${inner} )`),
  ),
}));

const TARGETS = {
  glob: sample(joined([...'**?[]!-aDbz2', 'web', '[a-z]', '[!a]', 'Db-'], 5)),
  pcre: ['web', 'eb', 'web\\d\\.example\\.com$', '(?i)db', 'x|a', '.*com', '[', 'a\\Z', '(?P<n>D)b'],
  list: ['a', 'a,Db-2', ',a,', 'a, Db-2', 'db-2', ['a', 'web1'], []],
  grain: sample(lookup),
  grain_pcre: sample(lookup),
  pillar: sample(lookup),
  pillar_pcre: sample(lookup),
  pillar_exact: sample(lookup),
  ipcidr: [
    ...[
      '10.1.2.3',
      '10.0.0.0/8',
      '10.1.2.3/8',
      '10.0.0.0/255.0.0.0',
      '10.0.0.0/0.255.255.255',
      '0.0.0.0/0',
      '010.1.2.3',
    ],
    ...[
      '192.168.0.8/31',
      '10.0.0.0/33',
      '::1',
      '0::0:1',
      'fe80::/10',
      'FE80::A:1',
      'fe80::0.10.0.1',
      '::/0',
      'x',
      '10/8',
    ],
  ],
  nodegroup: Object.keys(nodegroups),
  compound: [
    ...sample(compound),
    ...sample(joined([...TERMS.slice(0, 4), 'and', 'or', 'not'], 5, ' ')),
    ...Object.keys(nodegroups).map((name) => `N@${name}`),
  ],
};
const CASES = Object.entries(TARGETS).flatMap(([type, targets]) => targets.map((target) => [type, target]));

const answers = askSalt(
  `
import logging, salt.config, salt.loader
logging.disable(logging.CRITICAL)
def answer(minion, cases):
    loader = salt.loader.matchers({**salt.config.DEFAULT_MINION_OPTS, **minion})
    return [matches(loader, kind, target, minion["nodegroups"]) for kind, target in cases]
def matches(loader, kind, target, groups):
    try:
        return bool(loader["confirm_top.confirm_top"](target, [{"match": kind}], groups))
    except Exception:
        return False
`,
  MINIONS.map((minion) => [{ ...minion, nodegroups }, CASES]),
);

/** Where Salt logs an error and matches nobody, Saltern refuses the target. */
function ours(type, target) {
  try {
    return MINIONS.map(compileTarget(target, type, { nodegroups }).matches);
  } catch (error) {
    if (!(error instanceof TargetError)) throw error;
    return MINIONS.map(() => false);
  }
}

describe("against Salt's own matchers", () => {
  it.each(Object.keys(TARGETS))('%s targets select the same minions', (wanted) => {
    const results = CASES.flatMap(([type, target], n) =>
      type === wanted ? [{ target, salt: answers.map((ofMinion) => ofMinion[n]), ours: ours(type, target) }] : [],
    );
    expect(results.filter(({ salt, ours }) => String(salt) !== String(ours)).slice(0, 8)).toEqual([]);
    expect(results.some(({ salt }) => salt.includes(true))).toBe(true);
  });
});
