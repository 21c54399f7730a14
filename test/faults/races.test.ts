/** Single faults at the one moment when they hurt. */
import { expect, test } from 'vitest';
import { jobs, pages } from '../../lib/master/jobs/job.ts';
import { pageTask } from '../../lib/master/jobs/page-task.ts';
import { publishJob } from '../../lib/master/jobs/publish.ts';
import { changeKey } from '../../lib/master/keys/change.ts';
import { links } from '../../lib/master/links/link.ts';
import { DAY, MINUTE, SECOND } from '../../lib/master/time.ts';
import { takeStep, work } from '../../lib/master/work/worker.ts';
import { dict } from '../../lib/salt/value.ts';
import { intercepted } from '../support/fake-master.ts';
import { type FakeStack, fakeStack } from '../support/fake-stack.ts';

const JOB = { fun: 'system.reboot', arg: [], target: { expression: '*', type: 'glob' as const }, user: 'alice' };

async function site(...ids: string[]) {
  const stack = await fakeStack('auto_accept: true');
  const relay = await stack.relay();
  return { stack, relay, minions: await relay.start(...ids) };
}

/** A master whose first write to this kind of item goes through `instead`. */
function tripping(stack: FakeStack, kind: string, instead: (write: () => Promise<unknown>, row) => Promise<unknown>) {
  let tripped = false;
  const services = intercepted(stack.aws.services(), (name, call, [row]: { pk: string }[]) => {
    if (tripped || name !== 'table.put' || !row.pk.startsWith(`${kind}#`)) return call();
    tripped = true;
    return instead(call, row);
  });
  return stack.aws.master(services);
}

test('wake-ups that find a step running send no messages, and are answered by one more step', async () => {
  const { stack } = await site('a');
  const master = stack.master();
  const key = { jid: 'x', number: 0 };
  const page = await master.store.create(pages, { ...key, dueAt: stack.aws.now });
  stack.aws.messages = [];
  const task = {
    ...pageTask,
    async step() {
      for (let n = 0; n < 3; n++) await work(master, [task], pages.key(key));
      expect(stack.aws.messages).toEqual([]);
      return { dueAt: stack.aws.now + MINUTE };
    },
  };
  await takeStep(master, task, page);
  const { dueAt, work: notes } = (await master.store.get(pages, key)).item;
  expect({ dueAt, notes }).toEqual({ dueAt: stack.aws.now, notes: undefined });
  expect(stack.aws.messages).toHaveLength(1);
});

test('a job is still delivered when its worker dies just before mailing it', async () => {
  const { stack, minions } = await site('a');
  await new Promise<void>((died) => {
    const dying = tripping(stack, 'mail', () => new Promise(() => died()));
    publishJob(dying, JOB);
  });
  await stack.pass(3 * MINUTE);
  expect(minions[0].ran).toHaveLength(1);
});

test('a job is made once when its write is sent twice, and another writer comes between', async () => {
  const { stack, minions } = await site('a');
  const master = tripping(stack, 'job', async (write, { sk }) => {
    await write();
    await stack.master().store.update(jobs, { jid: sk }, (job) => ({ ...job }));
    return write();
  });
  await publishJob(master, JOB);
  await stack.pass(3 * MINUTE);
  expect(minions[0].ran).toHaveLength(1);
});

test('a worker that outlived its lease does not call a running minion skipped', async () => {
  const { stack, minions } = await site('a', 'b', 'c');
  const takes = { a: 10 * SECOND, b: 30 * SECOND, c: MINUTE };
  for (const minion of minions) minion.behave = () => ({ takesMs: takes[minion.id], retcode: +(minion.id === 'b') });
  const jid = await stack.publish('*', 'cmd.run', { batch: 2, maxErrors: 0 });
  const stale = (await stack.master().store.get(pages, { jid, number: 0 })).item;
  await stack.pass(40 * SECOND);
  await pageTask.step(stack.master(), stale, async () => {});
  await stack.pass(MINUTE);
  expect(await stack.statuses(jid)).toEqual({ a: 'returned', b: 'returned', c: 'returned' });
});

test('a deletion is confirmed only once its link owes a new key, however often it takes', async () => {
  const { stack, relay } = await site('a', 'b');
  const [key] = (await stack.call('read/keys', { match: 'a' })).keys;
  const operator = { by: 'alice', operator: true };
  const throttled = intercepted(stack.aws.services(), (_, call, [row]: { pk?: string }[]) =>
    row?.pk?.startsWith('link#') ? Promise.reject(new Error('throttled')) : call(),
  );
  await expect(changeKey(stack.aws.master(throttled), 'delete', key, operator)).rejects.toThrow('throttled');
  await changeKey(stack.master(), 'delete', key, operator);
  expect((await stack.master().store.get(links, relay)).item.owed).toMatchObject({ urgency: 'urgent' });
});

test("a minion's own run that was cut short does not stay unfinished", async () => {
  const { stack, minions } = await site('a');
  stack.environments.set(
    'minion',
    tripping(stack, 'target', () => Promise.reject(new Error('throttled'))),
  );
  await expect(minions[0].returns(dict({ jid: 'req', fun: 'test.ping' }), true)).rejects.toMatchObject({ status: 500 });
  const [{ jid }] = (await stack.call('read/jobs')).jobs;
  expect((await stack.results(jid)).a).toMatchObject({ status: 'lost', final: true });
});

test('an early return is still there when a job has waited a week for its last minion', async () => {
  const { stack, minions } = await site('a', 'b');
  minions[1].stop();
  const jid = await stack.publish('*', 'test.ping', { waitOnlineMs: 10 * DAY });
  await stack.pass(MINUTE);
  stack.aws.now += 7 * DAY;
  await minions[1].start();
  await stack.pass(MINUTE);
  expect(await stack.statuses(jid)).toEqual({ a: 'returned', b: 'returned' });
});

test('a pillar that was still being fetched leaves nothing behind for a deleted minion', async () => {
  const stack = await fakeStack('auto_accept: true\next_pillar: [lambda: {function: racks}]');
  const minion = (await stack.relay()).minion('a');
  stack.aws.functions.set('racks', () => ({ failed: true, payload: '' }));
  await minion.signIn();
  await minion.link.post('minion', minion.envelope({ cmd: '_pillar', grains: { os: 'Debian' } }));
  await stack.changeKeys('delete', 'a');
  await stack.pass();
  stack.aws.functions.set('racks', () => ({ failed: false, payload: '{}' }));
  await stack.pass(MINUTE);
  expect(stack.aws.table.rows().filter(({ pk }) => pk.startsWith('minion-data#'))).toEqual([]);
});
