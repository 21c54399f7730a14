import { expect, test } from 'vitest';
import { dumpJson, parseJson } from '../../../lib/salt/python/json.ts';

test('large integers, whole floats and the order of numeric keys survive', () => {
  const text = '{"2": 12345678901234567890, "1": [1.0, 1e+100, NaN, -Infinity], "__proto__": "\\u00e9"}';
  expect(dumpJson(parseJson(text))).toBe(text);
});

test('an error gives the place, and none of the text', () => {
  expect(() => parseJson('{"a": 1,\n  secret}')).toThrow(
    /^invalid JSON: expected a key in double quotes at line 2 column 3$/,
  );
});

test("a template's limits do not apply to printing a return", () => {
  let nested: unknown = 'x'.repeat(17_000_000);
  for (let depth = 0; depth < 200; depth++) nested = [nested];
  expect(dumpJson(nested)).toHaveLength(17_000_402);
});
