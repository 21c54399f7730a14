import { expect, test } from 'vitest';
import { compileRegex } from '../../../lib/salt/python/regex.ts';

test('the flag y matches only at the start, and each compilation starts afresh', () => {
  expect(['web1', 'web1', 'aweb1'].map((id) => compileRegex('web\\d', 'y').test(id))).toEqual([true, true, false]);
});

test('a match that backtracks without end is stopped outside a template too', () => {
  expect(() => compileRegex('(a|aa)+$').test(`${'a'.repeat(99)}!`)).toThrow(/limit of 1 second/);
});

test.each([
  ['a++', 'a possessive repeat'],
  ['(?i:a)', 'a flag for only a part'],
  ['(a)?(?(1)b)', 'a conditional group'],
  ['(a)?\\1', 'a reference to a group that may not match'],
  ['(a*)*', 'repeating a group that can match nothing'],
])('%s is refused by name', (pattern, feature) => {
  expect(() => compileRegex(pattern)).toThrow(`${feature} in a regular expression is not supported`);
});
