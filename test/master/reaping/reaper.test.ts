import { expect, test } from 'vitest';
import { HOUR, MINUTE } from '../../../lib/master/time.ts';
import { fakeStack } from '../../support/fake-stack.ts';
import { keyPair, NotAccepted } from '../../support/simulated-minion.ts';

const reaping = (more = '') => `saltern: {reaping: {after: 1h, every: 2m${more}}}`;

async function site(ids: string[], more = '') {
  const stack = await fakeStack(`auto_accept: true\n${reaping(more)}`);
  const relay = await stack.relay();
  const minions = await relay.start(...ids);
  await stack.push(reaping(more));
  const accepted = async () => (await stack.keys()).accepted;
  const reasons = async () =>
    Object.fromEntries((await stack.call('read/minions')).minions.map(({ id, reaping }) => [id, reaping.reason]));
  return { stack, relay, minions, accepted, reasons };
}

test('an idle minion behind NAT stays, a held one stays, and a dead one goes after its time and not before', async () => {
  const { stack, minions, accepted, reasons } = await site(['dead', 'held', 'idle']);
  minions[2].grains.ipv4 = ['10.0.0.5'];
  await minions[2].pillar();
  await stack.call('keys/hold', { match: 'held', held: true });
  for (const minion of minions.slice(0, 2)) minion.stop();
  await stack.pass(58 * MINUTE);
  expect(await accepted()).toEqual(['dead', 'held', 'idle']);
  expect(await reasons()).toMatchObject({
    dead: expect.stringMatching(/quiet for \d\dm( \d+s)? of 1h.*probes unanswered/),
    held: 'held by alice',
  });
  await stack.pass(17 * MINUTE);
  expect(await accepted()).toEqual(['held', 'idle']);
  expect(await stack.events('salt/key')).toMatchObject([{ data: { act: 'delete', id: 'dead', user: 'reaper' } }]);
  expect(minions[2].signIns).toBeLessThanOrEqual(2);
});

test('a reaped key is let in again on proof; another key stays pending and does not spoil that', async () => {
  const { stack, relay, minions, accepted } = await site(['a', 'b']);
  minions[0].stop();
  await stack.pass(80 * MINUTE);
  expect(await relay.minion('a', { keys: keyPair(1) }).signIn()).toBe('pending');
  expect(await minions[0].signIn()).toBe('accepted');
  expect(await stack.keys()).toMatchObject({ accepted: ['b'], pending: ['a'] });
  await minions[0].start();
  await stack.pass();
  expect(await accepted()).toEqual(['a', 'b']);
  expect(minions[0].errands).toContain('saltutil.refresh_pillar');
});

test('with `action: reject` a reaped minion is refused', async () => {
  const { stack, minions } = await site(['a', 'b'], ', action: reject');
  minions[0].stop();
  await stack.pass(80 * MINUTE);
  await expect(minions[0].pillar()).rejects.toThrow(new NotAccepted('a is rejected'));
});

test('a key that never proved life is timed from its acceptance', async () => {
  const { stack, relay, accepted } = await site(['a']);
  await relay.minion('ghost').signIn();
  await stack.pass(HOUR);
  await stack.changeKeys('accept', 'ghost');
  await stack.pass(55 * MINUTE);
  expect(await accepted()).toEqual(['a', 'ghost']);
  await stack.pass(15 * MINUTE);
  expect(await accepted()).toEqual(['a']);
});

test.each(['down', 'unreachable'])('time when the master was %s does not count', async (how) => {
  const { stack, minions, accepted } = await site(['a', 'b']);
  minions[0].stop();
  await stack.pass(30 * MINUTE);
  stack.down = how === 'down';
  stack.aws.reachable = false;
  await stack.pass(3 * HOUR);
  stack.down = false;
  stack.aws.reachable = true;
  await stack.pass(25 * MINUTE);
  expect(await accepted()).toEqual(['a', 'b']);
  await stack.pass(25 * MINUTE);
  expect(await accepted()).toEqual(['b']);
});

test("a relay's downtime is excused up to a limit, and a connector's is not", async () => {
  const { stack, relay, accepted } = await site(['behind']);
  await stack.push(`auto_accept: true\n${reaping()}`);
  const connector = await stack.link(await stack.token('hosts'));
  await connector.start('direct');
  relay.disconnect();
  connector.disconnect();
  await stack.pass(180 * MINUTE);
  expect(await accepted()).toEqual(['behind']);
  await stack.pass(25 * MINUTE);
  expect(await accepted()).toEqual([]);
});

test('mass silence pauses reaping and alarms, until an operator confirms', async () => {
  const { stack, minions, accepted } = await site([...'abcdefghij']);
  // They die together, but were last heard from at different times.
  for (const minion of minions.slice(0, 6)) {
    await stack.pass(3 * MINUTE);
    await minion.pillar();
  }
  for (const minion of minions.slice(0, 6)) minion.stop();
  await stack.pass(2 * HOUR);
  expect(await accepted()).toHaveLength(10);
  expect(stack.aws.metrics.findLast(({ name }) => name === 'ReaperPaused').value).toBe(1);
  expect(await stack.events('saltern/reaper/paused')).toMatchObject([
    { data: { reason: '6 of the 10 minions are silent together' } },
  ]);
  expect((await stack.call('read/status')).checks.find(({ name }) => name === 'reaper').ok).toBe(false);

  const dry = await stack.call('keys/reap', { dryRun: true, confirm: true });
  expect(dry.minions.filter(({ action }) => action === 'remove')).toHaveLength(6);
  expect(await accepted()).toHaveLength(10);
  await stack.call('keys/reap', { confirm: true });
  await stack.pass(10 * MINUTE);
  expect(await accepted()).toEqual([...'ghij']);
});

test('retirement drops what the master cached of a deleted minion', async () => {
  const { stack, minions } = await site(['a', 'b']);
  await minions[0].send({ cmd: '_mine', data: { 'test.ping': true } });
  const cached = () =>
    stack.aws.table
      .rows()
      .filter(({ pk, sk }) => !/^(minion|retirement|event|expected)#/.test(pk) && (sk === 'a' || pk.endsWith('#a')));
  expect(cached().length).toBeGreaterThan(1);
  await stack.changeKeys('delete', 'a');
  await stack.pass();
  expect(cached()).toEqual([]);
});
