/** What the commonest requests ask of AWS. Sign-ins and returns are counted with the keys' and the jobs' tests. */
import { describe, expect, test } from 'vitest';
import { toPlain } from '../../lib/salt/value.ts';
import { type FakeStack, fakeStack } from '../support/fake-stack.ts';

const ESTATE = {
  master: 'auto_accept: True\nfile_roots: {base: [salt]}\npillar_roots: {base: [pillar]}\n',
  'pillar/top.sls': "base: {'*': [host]}\n",
  'pillar/host.sls': "role: {{ grains.get('role', 'none') }}\n",
  'salt/motd': 'hello\n',
};

async function callsOf(stack: FakeStack, work: () => Promise<unknown>) {
  stack.aws.calls = [];
  await work();
  return stack.aws.calls;
}

async function oneMinion() {
  const stack = await fakeStack(ESTATE);
  const [minion] = await (await stack.relay()).start('web1');
  return { stack, minion };
}

describe('pillar', () => {
  test('takes two reads and no write while grains and pillar stay the same', async () => {
    const { stack, minion } = await oneMinion();
    const calls = await callsOf(stack, () => minion.pillar({ grains: { ...minion.grains, pid: 4711 } }));
    expect(calls).toEqual(['table.get', 'table.getMany']);
  });

  test('takes one write more when they change', async () => {
    const { stack, minion } = await oneMinion();
    const calls = await callsOf(stack, async () => {
      expect(toPlain(await minion.pillar({ grains: { role: 'db' } }))).toEqual({ role: 'db' });
    });
    expect(calls).toEqual(['table.get', 'table.getMany', 'table.put']);
  });
});

describe('a warm file request', () => {
  test.each(['_file_hash', '_file_hash_and_stat', '_file_find', '_file_list', '_serve_file'])(
    '%s reads one item, and nothing from the bucket',
    async (cmd) => {
      const { stack, minion } = await oneMinion();
      const request = () => minion.send({ cmd, saltenv: 'base', path: 'motd', loc: 0 });
      expect(JSON.stringify(toPlain(await request()))).toMatch(/motd|hsum/);
      expect(await callsOf(stack, request)).toEqual(['table.get']);
    },
  );

  test('reads the pointer and the link again once they are stale, but still nothing from the bucket', async () => {
    const { stack, minion } = await oneMinion();
    const request = () => minion.send({ cmd: '_serve_file', saltenv: 'base', path: 'motd', loc: 0 });
    await request();
    await stack.pass(10_000);
    expect((await callsOf(stack, request)).toSorted()).toEqual(['table.get', 'table.get', 'table.query']);
  });
});

test('the calls for each minion of a job do not grow with the fleet', async () => {
  async function callsPerMinion(count: number) {
    const stack = await fakeStack(ESTATE);
    await (await stack.relay()).start(...Array.from({ length: count }, (_, n) => `web${n}`));
    let jid = '';
    const { length } = await callsOf(stack, async () => {
      jid = await stack.publish('*');
      await stack.pass(10_000);
    });
    expect(Object.values(await stack.statuses(jid))).toEqual(Array(count).fill('returned'));
    return length / count;
  }
  const [small, large] = [await callsPerMinion(10), await callsPerMinion(100)];
  expect(large).toBeLessThanOrEqual(small);
  expect(large).toBeLessThan(7);
});
