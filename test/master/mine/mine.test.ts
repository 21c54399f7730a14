import { describe, expect, it } from 'vitest';
import { MINUTE } from '../../../lib/master/time.ts';
import { toPlain } from '../../../lib/salt/value.ts';
import { fakeStack } from '../../support/fake-stack.ts';

async function setUp(config = '') {
  const stack = await fakeStack({
    master: `auto_accept: True\n${config}`,
    'pillar/top.sls': "base: {'*': [a]}",
    'pillar/a.sls': "password: secret-{{ grains.id }}\npeers: {{ salt['mine.get']('*', 'ip') | json }}",
  });
  const minions = await (await stack.relay()).start('web1', 'db1');
  const [web, db] = minions.map((minion) => {
    const send = async (cmd, load) => toPlain(await minion.send({ cmd, ...load }));
    return {
      send,
      put: (data, clear = false) => send('_mine', { data, clear }),
      get: (tgt, fun, tgt_type = 'glob') => send('_mine_get', { tgt, fun, tgt_type }),
      peers: async () => toPlain(await minion.pillar()).peers,
    };
  });
  await db.put({ ip: '10.0.0.2', key: 'k' });
  return { stack, web, db };
}

const guarded = (data, allow_tgt, allow_tgt_type?) => ({
  __saltmine_acl__: 1,
  __data__: data,
  allow_tgt,
  allow_tgt_type,
});

describe('the mine', () => {
  it('answers by minion for one function, and by function for several', async () => {
    const { web } = await setUp();
    await web.put({ ip: null });
    expect(await web.get('*', 'ip')).toEqual({ db1: '10.0.0.2', web1: null });
    expect(await web.get('db*', 'ip,key,none')).toEqual({ ip: { db1: '10.0.0.2' }, key: { db1: 'k' } });
    expect(await web.get(['db1'], ['key'], 'list')).toEqual({ key: { db1: 'k' } });
    expect(await web.get('db* and', 'ip', 'compound')).toEqual({});
  });

  it('merges, clears, deletes and flushes, and writes nothing for an update that changes nothing', async () => {
    const { stack, web, db } = await setUp();
    const held = async () => Object.keys(await web.get('db1', 'ip,key,a,b'));
    stack.aws.calls = [];
    await db.put({ ip: '10.0.0.2' });
    expect(stack.aws.calls).not.toContain('table.put');

    await Promise.all([db.put({ a: 1 }), db.put({ b: 2 })]);
    expect(await held()).toEqual(['ip', 'key', 'a', 'b']);
    await db.send('_mine_delete', { fun: 'key' });
    expect(await held()).toEqual(['ip', 'a', 'b']);
    await db.put({ a: 1 }, true);
    expect(await held()).toEqual(['a']);
    await db.send('_mine_flush', {});
    expect(await held()).toEqual([]);
  });

  it("obeys the master's mine_get, which a pillar template is not held to", async () => {
    const { web, db } = await setUp("mine_get: {'web.*': ['k.*']}");
    expect(await web.get('*', 'ip,key')).toEqual({ key: { db1: 'k' } });
    expect(await db.get('*', 'key')).toEqual({});
    expect(await web.peers()).toEqual({ db1: '10.0.0.2' });
  });

  it.each([
    [guarded('x', 'web*'), true],
    [guarded('x', undefined), true],
    [guarded('x', 'password:secret-web*', 'pillar'), true],
    [guarded('x', 'db*'), false],
    [guarded('x', 'web* or', 'compound'), false],
    [guarded('x', 'web*', 'unknown'), false],
  ])('obeys the ACL %j, for minions and for their pillars', async (ip, visible) => {
    const { web, db } = await setUp();
    await db.put({ ip });
    const expected = visible ? { db1: 'x' } : {};
    expect([await web.get('*', 'ip'), await web.peers()]).toEqual([expected, expected]);
  });

  it("does not let a minion guess at another's pillar", async () => {
    const { web } = await setUp();
    expect(await web.get('password:s*', 'ip', 'pillar')).toEqual({});
    expect(await web.get('password:s.*', 'ip', 'pillar_pcre')).toEqual({});
    expect(await web.get('I@password:s*', 'ip', 'COMPOUND')).toEqual({});
    expect(await web.get('password:secret-db1', 'ip', 'pillar')).toEqual({ db1: '10.0.0.2' });
  });

  it("does not hand a deleted minion's entries to a successor of the same name", async () => {
    const { stack, web } = await setUp();
    await stack.changeKeys('delete', 'db1');
    await stack.pass(MINUTE);
    await (await stack.relay('other')).start('db1');
    expect(await web.get('*', 'ip')).toEqual({});
  });
});
