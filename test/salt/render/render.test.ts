import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { checkSls, FUNCTION_NAMES, renderSls } from '../../../lib/salt/render/index.ts';
import { dict, toPlain } from '../../../lib/salt/value.ts';

const FILES = { 'macros.jinja': '{% macro call(id) %}\n  tgt: {{ id }}\n  fun: test.ping\n{% endmacro %}' };

async function react(source, data) {
  const load = async (file) => FILES[file] && { file, source: FILES[file] };
  return toPlain(
    await renderSls({ file: 'r.sls', source }, { variables: { data: dict(data) }, load, untrusted: true }),
  );
}

describe("a minion's text in an untrusted render", () => {
  const HOSTILE = [
    "x\n  tgt: '*'",
    'x, tgt: *',
    "x', tgt: '*",
    'x", "tgt": "*',
    '{tgt: "*"}',
    '[a, b]',
    '*anchor',
    '!!python/object:x',
    '# nothing',
    '{{ 7 * 7 }}',
    '\\n',
    '\0\u2028',
    ' padded ',
    'null',
    '0644',
    '<<',
    '',
  ];

  it.each([
    ['unquoted', 'a: {{ data.x }}\nb: 1', (x) => ({ a: x, b: 1 })],
    ['in single quotes', "a: '{{ data['x'] }}'\nb: 1", (x) => ({ a: x, b: 1 })],
    ['in double quotes', 'a: "<{{ data.x }}>"', (x) => ({ a: `<${x}>` })],
    ['in brackets', 'a: {b: {{ data.x }}, c: [{{ data.x }}]}', (x) => ({ a: { b: x, c: [x] } })],
    ['in a block', 'a: |\n  say {{ data.x }}\nb: 1', (x) => ({ a: `say ${x}\n`, b: 1 })],
    ['joined', "{% set y = 'id ' ~ data.x %}a: {{ y }}", (x) => ({ a: `id ${x}` })],
    ['in a set block', '{% set y %}id {{ data.x }}{% endset %}a: {{ y }}', (x) => ({ a: `id ${x}` })],
    ['in a printed dict', 'a: {{ data }}', (x) => ({ a: { x } })],
    ['through json', 'a: {{ data | json }}\nb: {{ data.x | json }}', (x) => ({ a: { x }, b: x })],
    ['through yaml', 'a:\n  {{ {"x": data.x, "y": [1]} | yaml(False) | indent(2) }}', (x) => ({ a: { x, y: [1] } })],
    ['as a JSON file', '#!jinja|json\n{"a": "{{ data.x }}"}', (x) => ({ a: x })],
    [
      'through a macro',
      "{% from 'macros.jinja' import call %}a:{{ call(data.x) }}",
      (x) => ({ a: { tgt: x, fun: 'test.ping' } }),
    ],
  ])('stays text %s', async (_, source, expected) => {
    for (const x of HOSTILE) expect(await react(source, { x })).toEqual(expected(x));
  });

  it('stays JSON text when json is quoted', async () => {
    expect(await react("a: '{{ data | json }}'", { x: "', b: '" })).toEqual({ a: `{"x": "', b: '"}` });
  });

  it('is seen unchanged by conditions, and numbers stay numbers', async () => {
    const source = "{% if data.x.split(': ')[1] == 'b' %}a: {{ data.n }}{% endif %}";
    expect(await react(source, { x: 'a: b', n: 5 })).toEqual({ a: 5 });
  });

  it('stays text whatever it is', async () => {
    const source = 'a: {{ data.x }}\nb: ["{{ data.x }}", {{ data.x | json }}]';
    await fc.assert(
      fc.asyncProperty(fc.oneof(fc.string(), fc.string({ unit: 'binary' })), async (x) => {
        expect(await react(source, { x })).toEqual({ a: x, b: [x, x] });
      }),
      { seed: 5, numRuns: 300 },
    );
  });
});

describe('salt functions', () => {
  it.each([
    ["salt['grains.get']()", /r.sls:1: grains.get: the argument 'key' is missing/],
    ["salt['pillar.get']('a', pillarenv='dev')", /the argument 'pillarenv' is not supported/],
    ["salt['mine.get']('*', 'ip')", /mine.get: it is available only in pillar/],
    ["salt['saltutil.runner']('manage.up')", /the runner 'manage.up' is not supported/],
    ["salt['match.glob']('web*')", /Salt matches the master's own id here; pass minion_id/],
    ["salt['cmd.run']('id')", /r.sls:1: .*cmd.run/],
  ])('refuses %s by name', async (call, message) => {
    await expect(react(`a: {{ ${call} }}`, {})).rejects.toThrow(message);
  });

  it('are those that the manual lists', () => {
    const manual = readFileSync(new URL('../../../docs/pillar.md', import.meta.url), 'utf8');
    const section = manual.split('\n## ').find((part) => part.startsWith('Functions'));
    const listed = [...section.matchAll(/^\| (`.*?) \|/gm)].flatMap(([, cell]) => cell.match(/\w+\.\w+/g));
    expect(listed.toSorted()).toEqual(FUNCTION_NAMES.toSorted());
  });
});

describe('checkSls', () => {
  it.each([
    ['a: 1\nb: {% if %}', /^a.sls:2: /],
    ['#!mako|yaml\na: 1', /^a.sls:1: the renderer 'mako' is not supported/],
    ["a: 1\nb: {{ salt['cmd.run']('id') }}", /^a.sls:2: salt\['cmd.run'\] is not supported: .*lambda/],
    ['#jinja2: {"trim_blocks": true}\na: 1\nb: {{ salt.pillar.items() }}', /^a.sls:3: .*the master has pillar.get/],
    ['#jinja2: {"variable_start_string": "<<"}\na: {{ 1 }}', /variable_start_string is not supported/],
    ['a: 1\r\nb: 2\r\na: 3', /^a.sls:3: found conflicting ID 'a'/],
    ['#!json\n{"a": 1,\n}', /^a.sls:3: invalid JSON/],
  ])('finds the fault in %j', (source, message) => {
    expect(checkSls(source, 'a.sls').map((error) => error.message)).toEqual([expect.stringMatching(message)]);
  });

  it.each(['', '#!/bin/sh\na: 1', '{% if x %}a: 1{% else %}a: 2{% endif %}', '#!yaml|gpg\na: "{{ x"'])(
    'passes %j',
    (source) => {
      expect(checkSls(source, 'a.sls')).toEqual([]);
    },
  );
});
