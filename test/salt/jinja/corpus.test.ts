import { readdirSync, readFileSync } from 'node:fs';
import { beforeAll, expect, test } from 'vitest';
import { FILTERS, TESTS } from '../../../lib/salt/jinja/filters/index.ts';
import { compareWithSalt } from './oracle.ts';

const FIXTURES = new URL('fixtures/', import.meta.url);
const MARKS = { '! ': 'both refuse', '? ': 'refused by name' };

/**
 * One case a line, with ␤ and ␍ for line ends. A line with no Jinja delimiter is an expression. A case must give
 * Salt's text, unless it is marked `!` (both refuse it) or `?` (Saltern refuses it by name).
 */
function casesOf(file) {
  const lines = readFileSync(new URL(file, FIXTURES), 'utf8').split('\n').filter(Boolean);
  return lines.map((line) => {
    const expected = MARKS[line.slice(0, 2)];
    const text = (expected ? line.slice(2) : line).replaceAll('␤', '\n').replaceAll('␍', '\r');
    return { file, expected: expected ?? 'same', source: /\{[{%#][-+ \n]/.test(text) ? text : `{{ ${text} }}` };
  });
}

const files = readdirSync(FIXTURES);
const cases = files.flatMap(casesOf);
let results = [];

beforeAll(() => {
  results = compareWithSalt(cases);
}, 120_000);

test.each(files)('%s renders as the installed Salt renders it', (file) => {
  expect(results.filter((result) => result.file === file && result.verdict !== result.expected)).toEqual([]);
});

test('the corpus renders every filter and test', () => {
  const rendered = cases.filter(({ expected }) => expected === 'same').map(({ source }) => source);
  const unused = (names, pattern) => names.filter((name) => !rendered.some((source) => pattern(name).test(source)));
  expect(unused(Object.keys(FILTERS), (name) => new RegExp(`\\|${name}\\b`))).toEqual([]);
  expect(unused(Object.keys(TESTS), (name) => new RegExp(`is (not )?${name}\\b|'${name}'`))).toEqual([]);
});
