import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { FILTERS, TESTS } from '../../../lib/salt/jinja/filters/index.ts';
import {
  compileTemplate,
  renderTemplate,
  saltCalls,
  TemplateFault,
  UnsupportedError,
} from '../../../lib/salt/jinja/index.ts';
import { render } from './render.ts';

function errorOf(source, host = {}) {
  try {
    return render(source, host);
  } catch (error) {
    return error;
  }
}

const throwing = (error) => () => {
  throw error;
};

test.each([
  ['a\r\nb\r\n{{ missing }}', "case.sls:3: 'missing' is undefined"],
  ['{% if false %}\n{% elif grains.nope %}\n{% endif %}', "case.sls:2: 'dict object' has no attribute 'nope'"],
  [
    '{% macro m() %}\n{{ 1 + "a" }}{% endmacro %}\n{{ m() }}',
    "case.sls:2: unsupported operand types for +: 'int' and 'str'",
  ],
  ["\n\n\n{% include 'broken.jinja' %}", "broken.jinja:2: 'missing' is undefined"],
  ["\n{% import 'absent.jinja' as a %}", 'case.sls:2: template not found: absent.jinja'],
  ['\n{% for i in l %}\n\n', "case.sls:2: the block has no 'endfor'"],
  ['{% for i in l %}\n{% endif %}', "case.sls:2: unknown tag 'endif', where the open block needs 'endfor'"],
  ['{% set a = [1,\n2 3] %}', "case.sls:2: expected ',' or ']', got '3'"],
  ["\n{{ salt['cmd.run']('id') }}", "case.sls:2: salt['cmd.run'] is not supported"],
  ["{{ raise('no role') }}", 'case.sls:1: no role'],
])('%j is reported with file, line and cause', (source, message) => {
  expect(errorOf(source).message).toBe(message);
});

test.each([
  "'S3CRET' + 1",
  "'%d' % 'S3CRET'",
  "'S3CRET'|load_json",
  "l.index('S3CRET')",
  "1 'S3CRET'",
  "'S3CRET'.nope()",
])('the error of %s does not show the value', (code) => {
  expect(errorOf(`{{ ${code} }}`).message).toMatch(/^(?!.*S3CRET)case.sls:1: /);
});

test('a filter that Saltern lacks is told from a syntax error, even in a branch that is not taken', () => {
  expect(errorOf('{% if false %}{{ d|json_query("a") }}{% endif %}')).toBeInstanceOf(UnsupportedError);
  expect(errorOf('{{ d|json_query("a") }}{% endif %}')).not.toBeInstanceOf(UnsupportedError);
});

test("a Salt function's fault gets its place, and any other exception passes through untouched", () => {
  expect(errorOf('\n{{ salt.a.b() }}', { salt: () => throwing(new TemplateFault('no')) }).message).toBe(
    'case.sls:2: no',
  );
  const pending = new RangeError('fetch first');
  expect(errorOf('{% for i in l if salt.a.b() %}{% endfor %}', { salt: () => throwing(pending) })).toBe(pending);
  expect(errorOf("{% include 'a' ignore missing %}", { load: throwing(pending) })).toBe(pending);
});

test("a Salt function gets Salt's values, and can change them", () => {
  const change = ([list, ...rest]) => list.push(...rest);
  expect(render('{% do salt.a.b(l, d.keys(), [1|json]) %}{{ l }}', { salt: () => change })).toBe(
    "[3, 1, 2, ['b', 'a'], ['1']]",
  );
  expect(errorOf('{{ salt.test.echo([missing]) }}').reason).toBe("'missing' is undefined");
});

test('saltCalls lists each function that the source names', () => {
  const source =
    "{{ salt['grains.get']('a') }}\n{% if salt.pillar.get('b').c %}{{ salt['mine'].get() }}{{ salt[s]() }}{% endif %}";
  expect(saltCalls(compileTemplate(source, 'a.sls'))).toEqual([
    { name: 'grains.get', line: 1 },
    { name: 'pillar.get', line: 2 },
    { name: 'mine.get', line: 2 },
  ]);
});

test('the host sees every printed value with its origin, and decides what is written', () => {
  const source = '{% macro m() %}{{ n }}{% endmacro %}{{ m()|trim }} {{ l|json|indent }} {{ s.split(",")[0] }}';
  expect(render(source, { print: (text, _, origin) => `${origin}(${text})` })).toBe(
    'rendered(value(7)) serialised([3, 1, 2]) value(Hello)',
  );
});

test('a compiled template keeps nothing from one rendering to the next', () => {
  const template = compileTemplate('{% set seen = [] %}{% do seen.append(id) %}{{ seen }}', 'a.sls');
  const of = (id) => renderTemplate(template, { variables: { id }, load: () => undefined, salt: () => undefined });
  expect([of('a'), of('b')]).toEqual(["['a']", "['b']"]);
});

test('an imported file is compiled again when its source changes', () => {
  const including = (source) => render("{% include 'a' %}", { load: () => ({ file: 'a', source }) });
  expect([including('one'), including('two')]).toEqual(['one', 'two']);
});

test.each(['constructor', '__proto__', 'toString', 'prototype', 'valueOf', 'process'])(
  "JavaScript's %s is out of reach",
  (name) => {
    const owners = ['s', 'l', 'd', 'n', 'x', 'range', 'range(1)', 'namespace()', 's.upper', 'l|json', 'self'];
    const probes = [name, ...owners.flatMap((owner) => [`(${owner}).${name}`, `(${owner})['${name}']`])];
    expect(render(`{{ [${probes}]|select('defined')|list }}`)).toBe('[]');
    expect(errorOf(`{{ s|${name} }}`)).toBeInstanceOf(UnsupportedError);
    expect(errorOf(`{% ${name} %}`).reason).toBe(`unknown tag '${name}'`);
  },
);

test.each([
  ['Filters', FILTERS],
  ['Tests', TESTS],
])('the manual lists exactly the %s of the code', (heading, table) => {
  const manual = readFileSync(new URL('../../../docs/jinja.md', import.meta.url), 'utf8');
  const section = manual.split(`\n## ${heading}\n`)[1].split('\n## ')[0];
  const listed = section
    .split('\n')
    .filter((line) => line.startsWith('|'))
    .join('')
    .match(/(?<=`)[^` ,|]+(?=`)/g);
  expect(listed.sort()).toEqual(Object.keys(table).sort());
});

test('ifelse asks match.filter_by, with true as a target that always matches', () => {
  const salt = (name) => (args, kwargs) => [name, args, kwargs];
  expect(render("{{ ifelse('G@os:Debian', 1, false, 2, true, 3, 4) }}", { salt })).toBe(
    "['match.filter_by', [{'G@os:Debian': 1, '*': 3, 'SALT_IFELSE_FUNCTION_DEFAULT': 4}], {'default': 'SALT_IFELSE_FUNCTION_DEFAULT'}]",
  );
  expect(errorOf('{{ ifelse(true, 1) }}').reason).toBe('ifelse needs an odd number of arguments');
});

test.each([
  ["{% filter replace('X', s) %}X{% endfilter %}", '<value>'],
  ["{% filter replace('X', 'Y') %}X{% endfilter %}", 'Y'],
  ["{% call '{}'.format(s) %}{% endcall %}", '<value>'],
  ['{% macro m() %}a{% endmacro %}{{ m()|indent(s, true) }}', '<value>'],
])('no value reaches the output unseen by the host in %s', (source, text) => {
  expect(render(source, { print: (_text, _value, origin) => `<${origin}>` })).toBe(text);
});
