import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { startMinion } from '../support/minion.ts';
import { startStack, waitFor } from '../support/stack.ts';

test('after an outage of twice `after`, live minions keep their keys; the dead one is reaped, and let back in', async () => {
  const stack = await startStack({ files: { master: { auto_accept: true } } });
  const [idle, restarted, dead] = ['idle', 'restarted', 'dead'].map((id) => startMinion(stack, { id }));
  await Promise.all([idle.ready(), restarted.ready(), dead.ready()]);
  // From here on, only a tombstone can let a key in.
  await stack.push({ master: { saltern: { reaping: { after: '20s' } } } });
  await waitFor(() => stack.log().includes('ReaperRuns'));

  await Promise.all([stack.kill(), dead.stop(), restarted.stop()]);
  restarted.start();
  // The outage is what is being tested, so this wait has no condition but its length.
  await sleep(40_000);
  await stack.start();
  await stack.ok('rotate');

  const reaped = async () =>
    (await stack.json('events', 'salt/key')).filter(({ data }) => data.user === 'reaper').map(({ data }) => data.id);
  await waitFor(async () => (await reaped()).length > 0, { timeout: 180_000, interval: 2000 });
  expect((await stack.json('key', '-L')).minions).toEqual(['idle', 'restarted']);

  await dead.start().ready();
  expect(await stack.json('exec', '*', 'test.ping')).toEqual({ dead: true, idle: true, restarted: true });
  expect(await reaped()).toEqual(['dead']);
}, 420_000);
