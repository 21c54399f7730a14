import { describe, expect, it } from 'vitest';
import { readMinionData } from '../../../lib/master/minion-data/minion-data.ts';
import { MINUTE, SECOND } from '../../../lib/master/time.ts';
import { toPlain } from '../../../lib/salt/value.ts';
import { unpack } from '../../../lib/salt/wire/msgpack.ts';
import { fakeStack } from '../../support/fake-stack.ts';

const TREE = { 'pillar/top.sls': "base: {'*': [a]}", 'pillar/a.sls': 'os: {{ grains.os }}\nid: {{ grains.id }}' };
const WHOLE = { os: 'Debian', id: 'web1', users: ['ada'] };

/** A stack whose one ext_pillar is a function that fails while `source.downUntil` is ahead. */
async function setUp(files = {}, config = '') {
  const stack = await fakeStack({
    ...TREE,
    ...files,
    master: `auto_accept: True\next_pillar: [lambda: users]\n${config}`,
  });
  const { aws } = stack;
  const source = { downUntil: 0, calls: 0 };
  aws.functions.set('users', () => {
    source.calls++;
    return { failed: aws.now < source.downUntil, payload: '{"users": ["ada"]}' };
  });
  const minion = await (await stack.relay()).minion('web1', { grains: { os: 'Debian' }, now: () => aws.now }).start();
  await stack.pass();
  const pillar = async (load?) => toPlain(await minion.pillar(load));
  const stored = async () => (await readMinionData(stack.master(), ['web1']))[0];
  const refreshes = () => minion.ran.filter(({ fun }) => fun === 'saltutil.refresh_pillar').length;
  return { stack, aws, source, minion, pillar, stored, refreshes };
}

describe('a pillar request', () => {
  it('renders for the verified id, whatever the grains claim', async () => {
    const { pillar, stored } = await setUp();
    expect(await pillar({ grains: { id: 'db1', os: 'Debian' } })).toEqual(WHOLE);
    expect((await stored()).grains.get('id')).toBe('web1');
  });

  it('writes only when grains or pillar have changed', async () => {
    const { aws, pillar, stored } = await setUp();
    aws.calls = [];
    await pillar({ grains: { id: 'web1', os: 'Debian', pid: 4711 } });
    expect(aws.calls).not.toContain('table.put');

    await pillar({ grains: { id: 'web1', os: 'Rocky' } });
    expect((await stored()).pillar.get('os')).toBe('Rocky');
  });

  it('keeps one object for grains too large for an item, and none after the key is deleted', async () => {
    const { stack, aws, pillar, stored } = await setUp();
    const kept = () => [...aws.bucket.objects.keys()].filter((key) => key.includes('kept'));
    for (const os of ['a', 'b']) await pillar({ grains: { os, bulk: stack.master().randomBytes(40_000) } });
    expect([kept().length, (await stored()).grains.get('os')]).toEqual([1, 'b']);

    await stack.changeKeys('delete', 'web1');
    await stack.pass(MINUTE);
    expect([kept(), await stored()]).toEqual([[], undefined]);
  });

  it('applies an override, but does not let it decide what targets the minion', async () => {
    const { pillar, stored } = await setUp();
    expect(await pillar({ pillar_override: { role: 'admin' } })).toEqual({ ...WHOLE, role: 'admin' });
    expect(toPlain((await stored()).pillar)).toEqual(WHOLE);
  });

  it('refuses an on-demand ext_pillar by name', async () => {
    const { pillar } = await setUp();
    expect(await pillar({ ext: { git: ['x'] } })).toMatch(/on-demand ext_pillars are not supported/);
  });

  it('answers a template fault with _errors alone, and tells only the operator the cause', async () => {
    const { stack, aws, pillar } = await setUp();
    expect(await pillar({ grains: {} })).toEqual({
      _errors: ['Rendering pillar/a.sls:1 failed. For the cause, run: saltern pillar web1'],
    });
    expect((await stack.call('push/pillar', { id: 'web1' })).errors).toEqual([
      expect.stringMatching(/a.sls:1: .*'os'/),
    ]);
    expect(aws.metrics).toContainEqual({ name: 'PillarFailures', value: 1 });
  });

  it('tells the minion the cause when pillar_safe_render_error is off', async () => {
    const { pillar } = await setUp({}, 'pillar_safe_render_error: False');
    expect(await pillar({ grains: {} })).toEqual({ _errors: [expect.stringMatching(/a.sls:1: .*'os'/)] });
  });
});

describe('the pillar that targets a minion', () => {
  async function withEnvironments() {
    const files = { 'pillar/top.sls': "{{ saltenv }}: {'*': [a]}", 'pillar/a.sls': 'env: {{ saltenv }}' };
    const site = await setUp(files, 'pillar_roots: {__env__: [pillar]}');
    const targeted = async () => (await site.stored()).pillar.get('env');
    return { ...site, targeted };
  }

  it('outlasts a one-off request for another environment, whose grains still count', async () => {
    const { stack, pillar, stored, targeted } = await withEnvironments();
    expect(await pillar({ pillarenv: 'dev', grains: { os: 'Rocky' } })).toMatchObject({ env: 'dev' });
    expect([await targeted(), (await stored()).grains.get('os')]).toEqual(['base', 'Rocky']);
    expect(toPlain(unpack((await stack.call('push/pillar', { id: 'web1' })).pillar))).toMatchObject({ env: 'base' });
  });

  it('follows a refresh', async () => {
    const { pillar, targeted } = await withEnvironments();
    await pillar({ pillarenv: 'dev', clean_cache: true });
    await pillar({ pillarenv: 'test' });
    expect(await targeted()).toBe('dev');
  });

  it('follows a daemon that starts in another environment, but not a one-off before its start', async () => {
    const { minion, pillar, targeted } = await withEnvironments();
    await pillar({ pillarenv: 'test' });
    await pillar();
    await minion.event('salt/minion/web1/start');
    expect(await targeted()).toBe('base');

    await pillar({ pillarenv: 'dev' });
    await minion.event('salt/minion/web1/start');
    await pillar();
    expect(await targeted()).toBe('dev');
  });
});

describe('when a source is down', () => {
  it('waits on the retries queue, and then gives the whole pillar', async () => {
    const { stack, aws, source, pillar, refreshes } = await setUp();
    source.downUntil = aws.now + 15 * SECOND;
    source.calls = 0;
    expect(await pillar()).toEqual(WHOLE);
    expect(aws.now - source.downUntil).toBeLessThan(7 * SECOND);
    // The link asks each second, and that costs the source nothing.
    expect(source.calls).toBeLessThan(10);
    await stack.pass(10 * MINUTE);
    expect(refreshes()).toBe(0);
  });

  it('still answers in time when the queue loses a message', async () => {
    const { aws, source, pillar } = await setUp();
    const push = Array.prototype.push;
    let lost = 0;
    Object.defineProperty(aws.messages, 'push', {
      value(message) {
        return lost++ === 0 ? 0 : push.call(this, message);
      },
    });
    source.downUntil = aws.now + 1;
    expect(await pillar()).toEqual(WHOLE);
    expect(lost).toBeGreaterThan(1);
    expect(aws.now - source.downUntil).toBeLessThan(10 * SECOND);
  });

  it("gives the cause as text within the minion's minute, and one refresh once the source is back", async () => {
    const { stack, aws, source, pillar, stored, refreshes } = await setUp();
    const start = aws.now;
    source.downUntil = start + 30 * MINUTE;
    expect(await pillar()).toMatch(/sent none: the lambda ext_pillar users failed/);
    expect(aws.now - start).toBeLessThan(50 * SECOND);
    await pillar();
    expect(toPlain((await stored()).pillar)).toEqual(WHOLE);

    await stack.pass(source.downUntil - aws.now - SECOND);
    expect(refreshes()).toBe(0);
    await stack.pass(20 * MINUTE);
    expect(refreshes()).toBe(1);
  });

  it('stops trying for a minion whose key was deleted', async () => {
    const { stack, source, pillar } = await setUp();
    source.downUntil = Number.POSITIVE_INFINITY;
    await pillar();
    await stack.changeKeys('delete', 'web1');
    await stack.pass(10 * MINUTE);
    const calls = source.calls;
    await stack.pass(30 * MINUTE);
    expect(source.calls).toBe(calls);
  });
});
