import { describe, expect, test } from 'vitest';
import { HOUR, MINUTE, SECOND } from '../../../lib/master/time.ts';
import { dict } from '../../../lib/salt/value.ts';
import { fakeStack } from '../../support/fake-stack.ts';

const FOR_EVER = { takesMs: Number.POSITIVE_INFINITY };

async function site(ids = ['a'], config = '') {
  const stack = await fakeStack(`auto_accept: true\n${config}`);
  const relay = await stack.relay();
  const minions = await relay.start(...ids);
  return { stack, relay, minions, a: minions[0] };
}

describe('delivery', () => {
  test('a job runs once on each target and on nobody else, and then leaves no work behind', async () => {
    const { stack, minions } = await site(['web1', 'web2', 'db1']);
    const jid = await stack.publish('web*', 'test.echo', { arg: ['hi'] });
    await stack.pass(MINUTE);
    expect(await stack.statuses(jid)).toEqual({ web1: 'returned', web2: 'returned' });
    expect(minions.map(({ ran }) => ran.map(({ arg }) => arg))).toEqual([[['hi']], [['hi']], []]);
    expect(stack.aws.table.dueRows.size).toBe(0);
    expect((await stack.call('read/job', { jid })).user).toBe('alice');
  });

  test('a job of several pages reaches every target', async () => {
    const ids = Array.from({ length: 260 }, (_, n) => `m${n}`);
    const { stack, minions } = await site(ids);
    const jid = await stack.publish('*');
    await stack.pass(MINUTE);
    expect(new Set(Object.values(await stack.statuses(jid)))).toEqual(new Set(['returned']));
    expect(minions.every(({ ran }) => ran.length === 1)).toBe(true);
  });

  test('repeating a claim gives the same jobs, and another claim gives none', async () => {
    const { stack, relay, a } = await site();
    const jid = await stack.publish('a');
    const jidsOf = async (claimId) =>
      Promise.all(
        (await relay.claim(claimId)).publishes.map(async (text) =>
          (await a.receive(Buffer.from(text, 'base64'))).get('jid'),
        ),
      );
    expect([await jidsOf('claim-one'), await jidsOf('claim-one'), await jidsOf('claim-two')]).toEqual([
      [jid],
      [jid],
      [],
    ]);
  });

  test('a publish that is sent twice with the same key makes one job', async () => {
    const { stack, a } = await site();
    expect(await stack.publish('a', 'test.ping', { once: 'x' })).toBe(
      await stack.publish('a', 'test.ping', { once: 'x' }),
    );
    await stack.pass(MINUTE);
    expect(a.ran).toHaveLength(1);
  });

  test('a job published while the doorbell is down is sent when the link is back', async () => {
    const { stack, relay, a } = await site();
    relay.disconnect();
    const jid = await stack.publish('a');
    await stack.pass(10 * SECOND);
    expect(await stack.statuses(jid)).toEqual({ a: 'queued' });
    await relay.connect();
    await stack.pass();
    expect(await stack.statuses(jid)).toEqual({ a: 'returned' });
    expect(a.ran).toHaveLength(1);
  });

  test.each([true, false])('a link that comes back late never gets the job (workers running: %s)', async (working) => {
    const { stack, relay, a } = await site();
    relay.disconnect();
    const jid = await stack.publish('a');
    if (working) await stack.pass(5 * MINUTE);
    else stack.aws.now += 5 * MINUTE;
    await relay.connect();
    await relay.act();
    await stack.pass(MINUTE);
    expect((await stack.results(jid)).a).toMatchObject({
      status: 'undelivered',
      reason: expect.stringMatching(/link is down/),
    });
    expect(a.ran).toEqual([]);
  });

  test('a minion that moved to another relay without a word is found', async () => {
    const { stack, relay, a } = await site();
    const standby = await stack.relay('standby');
    await standby.start('other');
    relay.disconnect();
    a.subscribe(standby);
    await stack.pass(MINUTE);
    const jid = await stack.publish('a');
    await stack.pass(20 * SECOND);
    expect(await stack.statuses(jid)).toEqual({ a: 'returned' });
  });

  test("a new link's roll call finds idle minions, and a later subscriber prompts no ping of the whole site", async () => {
    const { stack, minions } = await site(['a', 'b']);
    const fresh = await stack.relay('fresh');
    for (const minion of minions) minion.subscribe(fresh);
    await stack.pass();
    expect((await stack.call('read/minions')).minions.map(({ link }) => link.token)).toEqual(['fresh', 'fresh']);
    const pings = minions[0].errands.length;
    await fresh.start('c');
    expect(minions[0].errands).toHaveLength(pings);
  });

  test('a job for a minion whose key is deleted before the claim is not sent', async () => {
    const { stack, relay, a } = await site(['a', 'b']);
    relay.disconnect();
    const jid = await stack.publish('a');
    await stack.push('');
    await stack.changeKeys('delete', 'a');
    await relay.connect();
    await stack.pass(MINUTE);
    expect(await stack.statuses(jid)).toEqual({ a: 'undelivered' });
    expect(a.ran).toEqual([]);
  });
});

describe('waiting for a minion', () => {
  test.each(['start', 'subscribe'])('it runs once when the minion is back within the window (by %s)', async (how) => {
    const { stack, a } = await site(['a', 'b']);
    a.stop();
    const jid = await stack.publish('a', 'test.ping', { waitOnlineMs: 10 * MINUTE });
    await stack.pass(2 * MINUTE);
    expect(await stack.statuses(jid)).toEqual({ a: 'queued' });
    await a[how]();
    await stack.pass(SECOND);
    expect(await stack.statuses(jid)).toEqual({ a: 'returned' });
    await stack.pass(HOUR);
    expect(a.ran).toHaveLength(1);
  });

  test('it never runs after the window', async () => {
    const { stack, a } = await site(['a', 'b']);
    a.stop();
    const jid = await stack.publish('a', 'test.ping', { waitOnlineMs: 10 * MINUTE, retries: 2 });
    await stack.pass(11 * MINUTE);
    await a.start();
    await stack.pass(HOUR);
    expect((await stack.results(jid)).a).toMatchObject({
      status: 'undelivered',
      reason: 'it did not come online within 10m',
      final: true,
    });
    expect(a.ran).toEqual([]);
  });
});

describe('silence', () => {
  test('a long job is seen to be running, and is never killed by default', async () => {
    const { stack, a } = await site();
    a.behave = () => ({ takesMs: 3 * HOUR });
    const jid = await stack.publish('a');
    await stack.pass(2 * HOUR);
    expect(await stack.statuses(jid)).toEqual({ a: 'running' });
    await stack.pass(2 * HOUR);
    expect(await stack.statuses(jid)).toEqual({ a: 'returned' });
    expect(a.errands).not.toContain('saltutil.kill_job');
  });

  test('a job that ends its minion is lost, and does not run again', async () => {
    const { stack, a } = await site();
    a.behave = () => ({ vanishes: true });
    const jid = await stack.publish('a', 'system.reboot');
    await stack.pass(HOUR);
    expect((await stack.results(jid)).a).toMatchObject({
      status: 'lost',
      reason: expect.stringMatching(/is not running the job/),
    });
    expect(a.ran).toHaveLength(1);
  });

  test('a silent minion is lost, and gets no retry, as its attempt may still be running', async () => {
    const { stack, a } = await site(['a', 'b']);
    a.stop();
    const jid = await stack.publish('a', 'test.ping', { retries: 3 });
    await stack.pass(MINUTE);
    expect((await stack.results(jid)).a).toMatchObject({ status: 'lost', attempt: 1, final: true });
  });

  test('an outage of the master loses no running job', async () => {
    const { stack, a } = await site();
    a.behave = () => ({ takesMs: 2 * HOUR });
    const jid = await stack.publish('a');
    await stack.pass(MINUTE);
    stack.down = true;
    await stack.pass(HOUR);
    stack.down = false;
    await stack.pass(2 * HOUR);
    expect(await stack.statuses(jid)).toEqual({ a: 'returned' });
  });

  test('a queued state run, which find_job cannot see, is waited for', async () => {
    const { stack, a } = await site();
    a.behave = () => ({ vanishes: true });
    const jid = await stack.publish('a', 'state.apply', { arg: [dict({ queue: true, __kwarg__: true })], retries: 1 });
    await stack.pass(30 * MINUTE);
    expect(await stack.statuses(jid)).toEqual({ a: 'sent' });
    await stack.pass(2 * HOUR);
    expect(await stack.statuses(jid)).toEqual({ a: 'lost' });
    expect(a.ran).toHaveLength(1);
  });
});

describe('deadlines and retries', () => {
  test.each([30 * SECOND, 2 * HOUR])(
    'a deadline of %d ms is kept though every queue message is lost',
    async (deadlineMs) => {
      const { stack, a } = await site();
      a.behave = () => FOR_EVER;
      const jid = await stack.publish('a', 'test.sleep', { deadlineMs });
      await stack.pass();
      stack.aws.messages = [];
      stack.nextTickAt = stack.aws.now;
      await stack.pass(deadlineMs - 2 * SECOND);
      expect(await stack.statuses(jid)).toEqual({ a: 'running' });
      await stack.pass(3 * SECOND);
      expect(await stack.statuses(jid)).toEqual({ a: 'timed-out' });
      expect(a.running.size).toBe(0);
      await stack.pass(HOUR);
      expect((await stack.events('salt/job/*/timeout/*')).map(({ tag }) => tag)).toEqual([`salt/job/${jid}/timeout/a`]);
      expect(a.errands.filter((fun) => /(kill|term)_job/.test(fun))).toEqual(['saltutil.kill_job']);
    },
  );

  test("the config's deadline covers jobs that name none", async () => {
    const { stack, a } = await site(['a'], 'saltern: {jobs: {deadline: 1m}}');
    a.behave = () => FOR_EVER;
    const jid = await stack.publish('a');
    await stack.pass(62 * SECOND);
    expect((await stack.results(jid)).a).toMatchObject({ status: 'timed-out', reason: 'no return within 1m' });
  });

  test('a late return is kept and marked late, and the status stands', async () => {
    const { stack, relay, a } = await site();
    a.behave = () => FOR_EVER;
    const jid = await stack.publish('a', 'test.sleep', { deadlineMs: 30 * SECOND });
    await stack.pass(10 * SECOND);
    relay.disconnect();
    await stack.pass(MINUTE);
    await relay.connect();
    await a.returns(a.running.get(jid).job, 'at last');
    expect((await stack.results(jid)).a).toMatchObject({
      status: 'timed-out',
      return: 'at last',
      result: { late: true },
    });
  });

  test('retries have new jids and growing pauses, and stop at the first success', async () => {
    const { stack, a } = await site();
    a.behave = () => [FOR_EVER, { retcode: 1 }, { retcode: 1 }, {}][a.ran.length];
    const jid = await stack.publish('a', 'state.apply', { deadlineMs: 10 * SECOND, retries: 9 });
    await stack.pass(HOUR);
    expect(a.ran.map((run) => run.jid)).toEqual([jid, `${jid}_2`, `${jid}_3`, `${jid}_4`]);
    expect(a.ran.slice(1).map(({ at }, n) => (at - a.ran[n].at) / SECOND)).toEqual([15, 10, 20]);
    const result = (await stack.results(`${jid}_3`)).a;
    expect(result).toMatchObject({ status: 'returned', attempt: 4, final: true });
    expect(result.earlier.map(({ status }) => status)).toEqual(['timed-out', 'returned', 'returned']);
  });

  test('a retry waits until the last attempt is known to be gone', async () => {
    const { stack, relay, a } = await site();
    a.behave = () => (a.ran.length ? {} : FOR_EVER);
    const jid = await stack.publish('a', 'state.apply', { deadlineMs: 10 * SECOND, retries: 1 });
    await stack.pass(6 * SECOND);
    relay.disconnect();
    await stack.pass(MINUTE);
    expect((await stack.results(jid)).a).toMatchObject({ status: 'timed-out', attempt: 1, final: false });
    await relay.connect();
    await stack.pass(2 * MINUTE);
    expect((await stack.results(jid)).a).toMatchObject({ status: 'returned', attempt: 2 });
  });

  test('a hung start-up run is killed and retried, and a finished one is left alone', async () => {
    const { stack, minions } = await site(
      ['hangs', 'fine'],
      'saltern: {jobs: {startup_deadline: 10m, startup_retries: 2}}',
    );
    const [hangs, fine] = minions;
    hangs.behave = () => FOR_EVER;
    for (const minion of minions) minion.run(dict({ jid: 'req', fun: 'state.sls', arg: ['base'] }));
    await stack.pass(9 * MINUTE);
    expect(hangs.running.has('req')).toBe(true);
    await stack.pass(HOUR);
    expect(hangs.ran.map(({ fun, arg }) => [fun, arg])).toEqual(Array(3).fill(['state.sls', ['base']]));
    expect(hangs.running.size).toBe(0);
    expect(fine.ran).toHaveLength(1);
    expect(await stack.events('salt/job/*/timeout/hangs')).toHaveLength(3);
  });
});

describe('rolling runs', () => {
  const TEN = [...'abcdefghij'];

  test('after the first failure no further minion starts, and the busy one keeps its slot', async () => {
    const { stack, minions } = await site(TEN);
    minions[0].behave = () => ({ takesMs: SECOND, retcode: 2 });
    minions[1].behave = () => ({ takesMs: 5 * MINUTE });
    const jid = await stack.publish('*', 'state.apply', { batch: 2, maxErrors: 0 });
    await stack.pass(10 * MINUTE);
    expect(Object.values(await stack.statuses(jid))).toEqual(['returned', 'returned', ...Array(8).fill('skipped')]);
    expect(minions.filter(({ ran }) => ran.length).map(({ id }) => id)).toEqual(['a', 'b']);
    expect((await stack.results(jid)).c.reason).toBe('the run stopped after 1 failure');
  });

  test('the window is never overrun, and is filled as soon as a slot is free', async () => {
    const { stack, minions } = await site(TEN);
    for (const minion of minions) minion.behave = () => ({ takesMs: 7 * SECOND });
    const start = stack.aws.now;
    await stack.publish('*', 'state.apply', { batch: '30%' });
    await stack.pass(MINUTE);
    expect(minions.map(({ ran }) => (ran[0].at - start) / SECOND)).toEqual([0, 0, 0, 7, 7, 7, 14, 14, 14, 21]);
  });

  test('cancelling kills what runs and starts no more', async () => {
    const { stack, minions, a } = await site(['a', 'b', 'c']);
    a.behave = () => FOR_EVER;
    const jid = await stack.publish('*', 'state.apply', { batch: 1, retries: 2 });
    await stack.pass(10 * SECOND);
    expect(await stack.call('run/cancel', { jid }, 'bob')).toEqual({ cancelled: true });
    await stack.pass(HOUR);
    expect(Object.values(await stack.results(jid)).map(({ status, reason }) => `${status}: ${reason}`)).toEqual(
      Array(3).fill('cancelled: cancelled by bob'),
    );
    expect(minions.map(({ ran, running }) => [ran.length, running.size])).toEqual([
      [1, 0],
      [0, 0],
      [0, 0],
    ]);
  });

  test('--max-errors without a batch is refused, as it could stop nothing', async () => {
    const { stack } = await site();
    await expect(stack.publish('*', 'test.ping', { maxErrors: 0 })).rejects.toThrow('--max-errors needs -b');
  });
});

describe('returns', () => {
  test('a return that is resent gives one result and one event, in at most 4 store calls', async () => {
    const { stack, a } = await site();
    a.behave = () => FOR_EVER;
    const jid = await stack.publish('a');
    await stack.pass();
    const { job } = a.running.get(jid);
    await a.send({ cmd: '_file_envs' });
    stack.aws.calls = [];
    await a.returns(job, 'first');
    expect(stack.aws.calls).toEqual(['table.get', 'table.get', 'table.put', 'table.put']);
    stack.aws.now += 7 * SECOND;
    await a.returns(job, 'second');
    expect((await stack.results(jid)).a.return).toBe('first');
    expect((await stack.events('salt/job/*/ret/a')).map(({ data }) => data)).toMatchObject([
      { id: 'a', jid, return: 'first' },
    ]);
  });

  test('a return from a minion that is no target changes nothing', async () => {
    const { stack, minions } = await site(['a', 'b']);
    const jid = await stack.publish('a');
    await minions[1].returns(dict({ jid, fun: 'test.ping', arg: [] }), 'forged');
    expect(await stack.events('salt/job/*/ret/*')).toEqual([]);
    expect((await stack.call('read/jobs')).jobs).toHaveLength(1);
  });

  test('a run that the minion began gets one record of its own, even if its return is resent', async () => {
    const { stack, a } = await site();
    const load = {
      cmd: '_return',
      jid: 'req',
      fun: 'state.apply',
      fun_args: [],
      return: { x: { start_time: '1' } },
      retcode: 2,
    };
    await a.send(load);
    stack.aws.now += 7 * SECOND;
    await a.send(load);
    const { jobs } = await stack.call('read/jobs');
    expect(jobs).toMatchObject([{ fun: 'state.apply', user: 'minion:a' }]);
    expect((await stack.results(jobs[0].jid)).a).toMatchObject({ status: 'returned', result: { retcode: 2 } });
  });

  test('a return above the limit is reported as such, with its exit code', async () => {
    const { stack, a } = await site();
    a.behave = () => ({ return: 'x'.repeat(33 * 2 ** 20), retcode: 3 });
    const jid = await stack.publish('a');
    await stack.pass();
    expect((await stack.results(jid)).a).toMatchObject({
      return: expect.stringMatching(/took 34 MB.*limit is 32 MB/),
      result: { retcode: 3 },
    });
  });

  test('a job is kept for keep_jobs_seconds from its end, however long it ran', async () => {
    const { stack, a } = await site(['a'], 'keep_jobs_seconds: 60');
    a.behave = () => ({ takesMs: 20 * MINUTE });
    const jid = await stack.publish('a');
    await stack.pass(20 * MINUTE + 30 * SECOND);
    expect(await stack.statuses(jid)).toEqual({ a: 'returned' });
    await stack.pass(3 * MINUTE);
    await expect(stack.results(jid)).rejects.toThrow(`there is no job ${jid}`);
    expect(a.ran).toHaveLength(1);
  });
});

describe('peer publishing', () => {
  const PEER = "peer: {'web.*': ['test.ping', {'db*': ['cmd.run']}]}";
  const publish = (minion, fun, tgt) => minion.send({ cmd: 'minion_pub', fun, arg: [], tgt, tgt_type: 'glob' });

  test('only the publisher reads the returns', async () => {
    const { stack, minions } = await site(['web1', 'db1'], PEER);
    const jid = (await publish(minions[0], 'test.ping', 'db*')).get('jid');
    await stack.pass();
    expect((await minions[0].send({ cmd: 'pub_ret', jid })).get('db1').get('ret')).toBe(true);
    for (const asked of [jid, '../x', 5])
      expect(await minions[1].send({ cmd: 'pub_ret', jid: asked })).toEqual(new Map());
  });

  test('what the config does not allow publishes nothing', async () => {
    const { stack, minions } = await site(['web1', 'db1'], PEER);
    const [web, db] = minions;
    for (const reply of [
      await publish(db, 'test.ping', '*'),
      await publish(web, 'cmd.run', '*'),
      await publish(web, 'file.remove', 'db1'),
    ]) {
      expect(reply).toEqual(new Map());
    }
    expect((await stack.call('read/jobs')).jobs).toEqual([]);
    expect((await publish(web, 'cmd.run', 'db1')).get('minions')).toEqual(['db1']);
  });
});
