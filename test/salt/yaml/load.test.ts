import { describe, expect, it } from 'vitest';
import { repr } from '../../../lib/salt/python/text.ts';
import { keyLine, parseYaml } from '../../../lib/salt/yaml/index.ts';

const parse = (text) => parseYaml(text, 'a.sls');

describe('parseYaml', () => {
  it('reads the scalars on which Salt parts from standard YAML', () => {
    const text = 'mode: 0644\nodd: 0778\nat: 12:30\nflag: yes\nn: 1_000\nday: 2024-01-02\nver: 1.10\n';
    expect(repr(parse(text))).toBe(
      "{'mode': 644, 'odd': '0778', 'at': 750, 'flag': True, 'n': 1000, 'day': '2024-01-02', 'ver': 1.1}",
    );
  });

  it.each([
    ['a duplicate key', 'a: 1\nb:\n  c: 1\n  c: 2\n', "a.sls:4: found conflicting ID 'c'"],
    ['a duplicate key after CRLF and a BOM', '\ufeffa: 1\r\n\r\na: 2', "a.sls:3: found conflicting ID 'a'"],
    ['a language tag', 'a: 1\nb: !!python/object/apply:os.system [ls]', /a.sls:2: the YAML tag !!python\/object/],
    ['an alias of itself', 'a: &a [*a]', 'a.sls:1: an alias refers to itself'],
    ['a second document', 'a: 1\n---\nb: 2', /a.sls:2: expected a single YAML document/],
    ['a template that was not rendered', 'a: {{ b }}', /double curly brace/],
    ['deep brackets', '['.repeat(100_000), /nested more than 100 deep/],
    ['deep lists', '- '.repeat(100_000), /nested more than 100 deep/],
  ])('refuses %s, with its place', (_, text, message) => {
    expect(() => parse(text)).toThrow(message);
  });

  it('refuses aliases that multiply or nest without end', () => {
    const levels = (count, items) => Array.from({ length: count }, (_, n) => `a${n + 1}: &a${n + 1} [${items(n)}]`);
    const wide = levels(30, (n) => Array(9).fill(`*a${n}`));
    expect(() => parse(['a0: &a0 x', ...wide].join('\n'))).toThrow(/aliases expand to more than/);
    expect(() => parse(['a0: &a0 x', ...levels(200, (n) => `*a${n}`)].join('\n'))).toThrow(/nested more than/);
  });

  it.each([
    'a: *hunter2',
    'a: !hunter2',
    'a: "\\hunter2"',
    'a: |hunter2',
    'a: "x" hunter2',
    'a: ]hunter2',
    'a: !h!hunter2',
  ])('does not quote the value in the error for %s', (text) => {
    expect(() => parse(text)).toThrow(/^a.sls:1: (?!.*hunter2)/s);
  });
});

describe('keyLine', () => {
  const text = '# note\na:\n  - x\n  - b: 1\n    c: 2\n';

  it('finds keys and list items', () => {
    expect([['a'], ['a', 0], ['a', 1, 'c']].map((path) => keyLine(text, path))).toEqual([2, 3, 5]);
  });

  it('falls back to the nearest parent', () => {
    expect([keyLine(text, ['a', 1, 'missing']), keyLine(text, ['missing'])]).toEqual([4, undefined]);
  });
});
