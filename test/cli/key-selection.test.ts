import { expect, test } from 'vitest';
import { keysToChange, parseOnly } from '../../lib/cli/keys/selection.ts';

const keys = [
  { id: 'new', state: 'pending', finger: '00:01' },
  { id: 'bad', state: 'rejected', finger: '00:02' },
  { id: 'web', state: 'accepted', finger: '00:03' },
  { id: 'web', state: 'denied', finger: 'de:04' },
  { id: 'web', state: 'denied', finger: 'de:05' },
];

test.each([
  ['accept', {}, ['00:01']],
  ['accept', { includeAll: true }, ['00:01', '00:02']],
  ['accept', { only: parseOnly('DE:05') }, ['de:05']],
  ['reject', {}, ['00:01']],
  ['reject', { includeAccepted: true }, ['00:01', '00:03']],
  ['delete', { only: parseOnly('denied') }, ['de:04', 'de:05']],
  ['delete', {}, keys.map(({ finger }) => finger)],
])('%s with %j', (act, options, fingers) => {
  expect(keysToChange(keys, act, options).map(({ finger }) => finger)).toEqual(fingers);
});

test('it never chooses between two keys of one id', () => {
  expect(() => keysToChange(keys, 'accept', { includeDenied: true })).toThrow('several keys claim to be web');
});
