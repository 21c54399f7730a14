import { expect, test } from 'vitest';
import { ensureMasterKey, masterKey } from '../../../lib/master/keys/master-key.ts';
import { shardsInTurn } from '../../../lib/master/keys/rotation.ts';
import { nextRotationAt } from '../../../lib/master/keys/schedule.ts';
import { DAY, HOUR, MINUTE, SECOND } from '../../../lib/master/time.ts';
import { FakeAws } from '../../support/fake-master.ts';
import { fakeStack } from '../../support/fake-stack.ts';

const signIns = (minions) => minions.map((minion) => minion.signIns);
const rotations = (stack) => stack.aws.logs.filter(({ message }) => message === 'publish key rotated').length;

test('deleting a key rotates its own link before the next job, and no other link', async () => {
  const stack = await fakeStack('auto_accept: true');
  const [gone, neighbour] = await (await stack.relay('one')).start('gone', 'neighbour');
  const [far] = await (await stack.relay('two')).start('far');
  await stack.push('');
  await stack.changeKeys('delete', 'gone');
  const jid = await stack.publish('*');
  await stack.pass(MINUTE);
  expect(await stack.statuses(jid)).toEqual({ far: 'returned', neighbour: 'returned' });
  expect(signIns([neighbour, far])).toEqual([2, 1]);
  expect(gone.publishKey).not.toEqual(neighbour.publishKey);
});

test('50 deletions over five minutes share one rotation', async () => {
  const stack = await fakeStack('auto_accept: true');
  const [kept, ...doomed] = await (await stack.relay()).start('kept', ...Array.from({ length: 50 }, (_, n) => `m${n}`));
  for (const minion of doomed) {
    minion.stop();
    await stack.changeKeys('delete', minion.id);
    await stack.pass(6 * SECOND);
  }
  await stack.publish('kept');
  await stack.pass(MINUTE);
  expect([rotations(stack), kept.signIns, kept.ran.length]).toEqual([1, 2, 1]);
});

test('a key is not changed while an earlier job may be on its way; the next job waits, and is not lost', async () => {
  const stack = await fakeStack('auto_accept: true');
  const [a, b] = await (await stack.relay()).start('a', 'b');
  b.stop();
  await stack.publish('a');
  await stack.pass();
  await stack.changeKeys('delete', 'b');
  await stack.publish('a');
  await stack.pass(SECOND);
  expect([rotations(stack), a.ran.length]).toEqual([0, 1]);
  await stack.pass(10 * SECOND);
  expect([rotations(stack), a.ran.length]).toEqual([1, 2]);
});

test('a probe never forces a rotation', async () => {
  const stack = await fakeStack('auto_accept: true');
  const [a, b] = await (await stack.relay()).start('a', 'b');
  a.behave = () => ({ takesMs: 20 * MINUTE });
  b.stop();
  await stack.publish('a');
  await stack.pass(SECOND);
  await stack.changeKeys('delete', 'b');
  await stack.pass(19 * MINUTE);
  expect(a.errands).toContain('saltutil.find_job');
  expect(a.signIns).toBe(1);
});

test('a job that runs through a rotation returns, and so does one published just after', async () => {
  const stack = await fakeStack('auto_accept: true');
  const [a] = await (await stack.relay()).start('a');
  a.behave = () => ({ takesMs: MINUTE });
  const first = await stack.publish('a');
  await stack.pass(30 * SECOND);
  const before = [a.publishKey, a.requestKey];
  await stack.call('keys/rotate');
  await stack.pass(SECOND);
  const second = await stack.publish('a');
  await stack.pass(2 * MINUTE);
  expect([await stack.statuses(first), await stack.statuses(second)]).toEqual([{ a: 'returned' }, { a: 'returned' }]);
  expect(a.publishKey).not.toEqual(before[0]);
  expect(a.requestKey).not.toEqual(before[1]);
});

test.each([
  [3600, 2],
  [0, 1],
])('with publish_session: %d, a minion has %d request keys in an hour', async (seconds, keys) => {
  const stack = await fakeStack(`auto_accept: true\npublish_session: ${seconds}`);
  const [a] = await (await stack.relay()).start('a');
  await stack.pass(HOUR + MINUTE);
  await a.pillar();
  expect(a.signIns).toBe(keys);
});

test('a fleet that was keyed at one moment rotates evenly over the period', () => {
  const perHour = Array(24).fill(0);
  for (let n = 0; n < 15_000; n++) perHour[Math.floor(nextRotationAt(`web-${n}`, 0, DAY) / HOUR)]++;
  expect(Math.max(...perHour)).toBeLessThan(1.15 * (15_000 / 24));
  expect(perHour).toHaveLength(24);
});

test('the schedule visits every shard', () => {
  for (const period of [MINUTE, 5 * HOUR, DAY, 30 * DAY]) {
    const visited = Array.from({ length: 16 }, (_, tick) => shardsInTurn(period, MINUTE, tick * MINUTE)).flat();
    expect(new Set(visited).size).toBe(16);
  }
});

test('two cold workers on an empty table agree on one master key', async () => {
  const aws = new FakeAws();
  aws.secrets.masterKey = {};
  const workers = [aws.master(), aws.master()].map((master) => ({
    ...master,
    sleep: () => new Promise<void>((done) => setTimeout(done, 1000)),
  }));
  await Promise.all(workers.map(ensureMasterKey));
  expect(aws.calls.filter((call) => call === 'secrets.write')).toHaveLength(1);
  const [one, two] = await Promise.all(workers.map(masterKey));
  expect(one.publicPem).toBe(two.publicPem);
}, 60_000);
