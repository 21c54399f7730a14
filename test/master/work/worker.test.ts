import { expect, test } from 'vitest';
import { defineKind, type Item } from '../../../lib/master/store/kind.ts';
import { discardExpired, stash, unstash } from '../../../lib/master/store/stash.ts';
import { DAY, HOUR, MINUTE, SECOND } from '../../../lib/master/time.ts';
import { schedule, wake } from '../../../lib/master/work/prompt.ts';
import { failedWork, settleFailed, sweep } from '../../../lib/master/work/sweep.ts';
import { LEASE_MS, work } from '../../../lib/master/work/worker.ts';
import { fakeMaster } from '../../support/fake-master.ts';

const chores = defineKind<Item & { name: string; note?: string }, 'name'>('chore', ({ name }) => [0, name], 'reactor');

function setUp(step = async () => ({})) {
  const { aws, master } = fakeMaster();
  const start = aws.now;
  const steps: number[] = [];
  const task = {
    kind: chores,
    maxAttempts: 3,
    describe: () => 'a chore',
    step: () => {
      steps.push(aws.now - start);
      return step();
    },
  };
  const take = (message) => work(master, [task], JSON.parse(message.body));
  const pass = async (ms: number) => {
    for (const end = aws.now + ms; aws.now <= end; aws.now += SECOND) {
      if ((aws.now - start) % MINUTE === 0) await sweep(master);
      const due = aws.messages.filter(({ at }) => at <= aws.now);
      aws.messages = aws.messages.filter(({ at }) => at > aws.now);
      await Promise.all(due.map(take));
    }
  };
  return {
    aws,
    master,
    task,
    steps,
    pass,
    take,
    add: (ms) => schedule(master, chores, { name: 'x', dueAt: aws.now + ms }),
  };
}

test.each([0, 10 * SECOND, 14 * MINUTE, HOUR + 7 * SECOND])(
  'a step due in %d ms is taken once and on time, whether messages are lost or doubled',
  async (ms) => {
    for (const copies of [0, 1, 3]) {
      const { aws, steps, pass, add } = setUp();
      await add(ms);
      aws.messages = Array(copies).fill(aws.messages).flat();
      await pass(ms + 3 * MINUTE);
      expect(steps).toEqual([ms]);
    }
  },
);

test('a step that keeps failing is tried with growing pauses, marked as failed, and can be replayed', async () => {
  let broken = true;
  const { master, task, steps, pass, add } = setUp(async () => (broken ? Promise.reject(new Error('no luck')) : {}));
  await add(0);
  await pass(HOUR);
  expect(steps).toHaveLength(3);
  expect(steps[2] - steps[1]).toBeGreaterThan(steps[1] - steps[0]);
  expect((await failedWork(master))[0].stored.item.work).toEqual({ attempts: 3, error: 'no luck', failed: true });
  broken = false;
  await settleFailed(master, [task], 'retry');
  await pass(SECOND);
  expect([steps.length, await failedWork(master)]).toEqual([4, []]);
});

test("a dead worker's item is taken over when its lease ends, and the dead one can no longer write", async () => {
  let revive: (outcome: object) => void;
  const stalled = new Promise((resolve) => {
    revive = resolve;
  });
  const { aws, master, steps, pass, take, add } = setUp(async () =>
    steps.length === 1 ? stalled : { note: 'second' },
  );
  await add(0);
  const first = take(aws.messages.pop());
  await expect.poll(() => steps.length).toBe(1);
  await pass(MINUTE);
  revive({ note: 'first' });
  await first;
  expect(steps).toEqual([0, LEASE_MS]);
  expect((await master.store.get(chores, { name: 'x' })).item.note).toBe('second');
});

test('a wake brings a step forward', async () => {
  const { master, steps, pass, add } = setUp();
  await add(HOUR);
  await wake(master, 'reactor', chores.key({ name: 'x' }));
  await pass(SECOND);
  expect(steps).toEqual([0]);
});

test('an expired item that lingers reads as absent, hides no live one, and can be created anew', async () => {
  const { aws, master } = fakeMaster();
  for (const name of 'abc')
    await master.store.create(chores, { name, expiresAt: aws.now + (name === 'c' ? DAY : SECOND) });
  aws.now += MINUTE;
  expect((await master.store.query(chores, 0, { limit: 1 })).map(({ item }) => item.name)).toEqual(['c']);
  expect(await master.store.create(chores, { name: 'a' })).toBeDefined();
  expect(await master.store.create(chores, { name: 'a' })).toBeUndefined();
});

test('an item that was moved, or written by a newer version, is refused by name', async () => {
  const { aws, master } = fakeMaster();
  await master.store.create(chores, { name: 'a' });
  const [row] = aws.table.rows();
  await aws.table.put({ ...row, sk: 'b' });
  await aws.table.put({ ...row, format: 2 });
  await expect(master.store.get(chores, { name: 'b' })).rejects.toThrow('chore#0/b is damaged');
  await expect(master.store.get(chores, { name: 'a' })).rejects.toThrow('written by a newer Saltern');
});

test('a large value goes to the bucket, and is removed some time after it expires', async () => {
  const { aws, master } = fakeMaster();
  const value = master.randomBytes(50_000);
  const [brief, kept] = [await stash(master, value, aws.now + DAY), await stash(master, value)];
  await discardExpired(master);
  expect(await unstash(master, brief)).toEqual(value);
  aws.now += 17 * DAY;
  await discardExpired(master);
  expect([...aws.bucket.objects.keys()]).toEqual([(kept as { object: string }).object]);
});
