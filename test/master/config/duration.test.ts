import { expect, test } from 'vitest';
import { parseDuration } from '../../../lib/master/config/duration.ts';
import { formatDuration } from '../../../lib/master/time.ts';

test.each([
  [90, 90_000],
  ['0', 0],
  ['0.5', 500],
  [' 20s ', 20_000],
  ['10m', 600_000],
  ['1.5h', 5_400_000],
  ['7d', 604_800_000],
])('%j is %i ms', (time, ms) => expect(parseDuration(time)).toBe(ms));

test.each(['', 'm', '-1', -1, '5ms', '1w', '1h30m', '1e3', Number.NaN])('%j is refused', (time) => {
  expect(() => parseDuration(time)).toThrow('is not a time');
});

test.each([
  [0, '0s'],
  [250, '250ms'],
  [59_999, '59s'],
  [90_000, '1m 30s'],
  [3_605_000, '1h'],
  [273_720_000, '3d 4h'],
])('%i ms reads as %s', (ms, text) => expect(formatDuration(ms)).toBe(text));
