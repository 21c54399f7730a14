import { beforeAll, expect, test } from 'vitest';
import { Minion, startMinion } from '../support/minion.ts';
import { type Stack, startStack, waitFor } from '../support/stack.ts';

let stack: Stack;
let lab: Awaited<ReturnType<Stack['startRelay']>>;

beforeAll(async () => {
  stack = await startStack({
    files: {
      master: { saltern: { open_mode: [{ ids: 'pxe-*', tokens: ['lab'] }], auto_accept: [{ ids: 'srv-*' }] } },
      'pillar/top.sls': "base:\n  '*': [site]\n",
      'pillar/site.sls': 'rack: 42\n',
    },
  });
  lab = await stack.startRelay('lab');
});

const acceptedFinger = async (id: string) => (await stack.json('key', '-f', id)).minions[id];

test('a diskless host boots five times with five keys, and gets its pillar each time', async () => {
  const fingers = new Set();
  for (let boot = 0; boot < 5; boot++) {
    const host = await startMinion(lab, { id: 'pxe-1' }).ready();
    expect(await stack.json('exec', 'pxe-1', 'pillar.get', 'rack', 'unmask=True')).toEqual({ 'pxe-1': 42 });
    fingers.add(await acceptedFinger('pxe-1'));
    await host.stop();
  }
  expect(fingers.size).toBe(5);
}, 300_000);

test('two boots that race both finish', async () => {
  const boots = [new Minion(lab, { id: 'pxe-1' }), new Minion(lab, { id: 'pxe-1' })];
  expect(await Promise.all(boots.map((boot) => boot.json('pillar.get', 'rack', 'unmask=True')))).toEqual([42, 42]);
});

test('outside the scope, a second key is not let in, and is not told to exit', async () => {
  const before = await acceptedFinger('pxe-1');
  const { status, stdout, stderr } = await new Minion(stack, { id: 'pxe-1' }).call('pillar.get', 'rack', 'unmask=True');
  expect({ status, stdout }).toEqual({ status: 2, stdout: expect.stringMatching(/has the minion key been accepted/) });
  expect(stderr).toMatch(/has cached the public key/);
  expect((await stack.json('key', '-L')).minions_denied).toEqual(['pxe-1']);
  expect(await acceptedFinger('pxe-1')).toBe(before);
});

test('deleting a key on one relay causes no sign-in on another, and jobs around rotations all return', async () => {
  const [near, far] = [startMinion(lab, { id: 'srv-near' }), startMinion(stack, { id: 'srv-far' })];
  await Promise.all([near.ready(), far.ready(), new Minion(lab, { id: 'srv-gone' }).json('test.ping')]);
  const signIns = async () => {
    const events = await stack.json('events', 'salt/auth');
    return [near, far].map(({ id }) => events.filter(({ data }) => data.id === id).length);
  };
  const both = (value: unknown) => ({ 'srv-far': value, 'srv-near': value });
  expect(await stack.json('exec', '-L', 'srv-near,srv-far', 'test.ping')).toEqual(both(true));
  const [nearBefore, farBefore] = await signIns();

  await stack.ok('key', '-y', '-d', 'srv-gone');
  expect(await stack.json('exec', '-L', 'srv-near,srv-far', 'test.ping')).toEqual(both(true));
  expect(await signIns()).toEqual([nearBefore + 1, farBefore]);

  const jids = [];
  const publish = async (...call: string[]) => jids.push((await stack.json('exec', '--async', 'srv-*', ...call)).jid);
  await publish('test.sleep', '8');
  for (let round = 0; round < 2; round++) {
    await Promise.all([stack.ok('rotate'), publish('test.ping')]);
    await publish('test.ping');
  }
  for (const jid of jids) {
    const show = async () =>
      Object.values<{ status: string }>((await stack.json('jobs', 'show', jid)).targets).map(({ status }) => status);
    await waitFor(async () => (await show()).every((status) => !/queued|sent|running/.test(status)), {
      interval: 1000,
      timeout: 120_000,
    });
    expect(await show()).toEqual(['returned', 'returned']);
  }
  expect((await signIns())[1]).toBeGreaterThan(farBefore);
}, 300_000);
