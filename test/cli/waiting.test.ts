import { expect, test } from 'vitest';
import { readEvents } from '../../lib/cli/events/log.ts';
import { follow, isSettled } from '../../lib/cli/jobs/follow.ts';
import { readResults } from '../../lib/cli/jobs/results.ts';

const reader = (answer) => (read) => read({ call: async (_path, input) => answer(input) });
const fleet = (size) => Array.from({ length: size }, (_, n) => `m${n}`);

test.each([
  ['a minion at work is waited for', { status: 'running' }, 3_600_000, 5000, false],
  ['a probe has time to be answered', { silentMs: 9000 }, 14_000, 5000, false],
  ['a silent minion is left', { silentMs: 10_000 }, 15_000, 5000, true],
  ['but not before -t', { silentMs: 10_000 }, 15_000, 30_000, false],
  ['nor when there is no timeout', { silentMs: 60_000 }, 65_000, undefined, false],
  ['a final status ends the wait', { final: true }, 0, 30_000, true],
])('%s', (_title, result, waitedMs, timeoutMs, settled) => {
  expect(isSettled({ final: false, ...result }, waitedMs, timeoutMs)).toBe(settled);
});

test('every result of a large job is read once, though the master cuts its pages short', async () => {
  const read = reader(({ ids }) => {
    expect(ids.length).toBeLessThanOrEqual(1000);
    return { results: ids.slice(0, 300).map((id) => ({ id })) };
  });
  const seen = [];
  for await (const page of readResults(read, 'jid', fleet(2500))) seen.push(...page.map(({ id }) => id));
  expect(seen).toEqual(fleet(2500));
});

test('a minion that has settled is not asked about again', async () => {
  const asked = [];
  const read = reader(({ ids }) => {
    asked.push(ids);
    return { results: ids.map((id, n) => ({ id, final: n === 0 })) };
  });
  const settled = [];
  for await (const look of follow(read, { jid: 'jid', minions: fleet(3) })) settled.push(...look.settled);
  expect(settled.map(({ id }) => id)).toEqual(fleet(3));
  expect(asked).toEqual([['m0', 'm1', 'm2'], ['m1', 'm2'], ['m2']]);
});

test('the event log is read to its end, past a page with no match', async () => {
  const pages = {
    start: { events: [1], next: 'a', now: 5 },
    a: { events: [], next: 'b', now: 6 },
    b: { events: [2], now: 7 },
  };
  const seen = [];
  const beganAt = await readEvents(
    reader(({ after = 'start' }) => pages[after]),
    {},
    (event) => seen.push(event),
  );
  expect([seen, beganAt]).toEqual([[1, 2], 5]);
});
