import { describe, expect, test } from 'vitest';
import { MINUTE } from '../../../lib/master/time.ts';
import { fingerprint } from '../../../lib/salt/wire/rsa.ts';
import { fakeStack } from '../../support/fake-stack.ts';
import { keyPair, NotAccepted } from '../../support/simulated-minion.ts';

async function site(files = '', terms = {}) {
  const stack = await fakeStack(files);
  const relay = await stack.relay('lab', terms);
  const host = (id, n = 0) => relay.minion(id, { keys: keyPair(n) });
  const acts = async () => (await stack.events('salt/auth')).map(({ data }) => data.act).sort();
  return { stack, relay, host, acts };
}

async function withAccepted(files = '') {
  const all = await site(files);
  const first = all.host('app', 0);
  await first.signIn();
  await all.stack.changeKeys('accept', 'app');
  await first.start();
  return { ...all, first };
}

describe('by hand', () => {
  test('a key is pending until it is accepted, and each step is an event that names its caller', async () => {
    const { stack, host, acts } = await site();
    expect(await host('app').signIn()).toBe('pending');
    expect((await stack.keys()).pending).toEqual(['app']);
    await stack.changeKeys('accept', 'app');
    expect(await host('app').signIn()).toBe('accepted');
    expect(await acts()).toEqual(['accept', 'pend']);
    expect(await stack.events('salt/key')).toMatchObject([{ data: { act: 'accept', id: 'app', user: 'alice' } }]);
  });

  test.each([
    ['delete', 'pending'],
    ['reject', 'rejected'],
  ])('after a %s, the very next request is refused', async (act, state) => {
    const { stack, first } = await withAccepted();
    await stack.changeKeys(act, 'app');
    await expect(first.send({ cmd: '_file_envs' })).rejects.toThrow(new NotAccepted(`app is ${state}`));
  });

  test('a known minion signs in with two store calls', async () => {
    const { stack, first } = await withAccepted();
    stack.aws.calls = [];
    await first.signIn();
    expect(stack.aws.calls).toEqual(['table.getMany', 'table.put']);
  });

  test('keys are compared as key material, not as text', async () => {
    const { first } = await withAccepted();
    expect(await first.signIn({ pub: `\n${first.keys.pem.replaceAll('\n', '\r\n')}  ` })).toBe('accepted');
  });

  test('a second key for an accepted id waits, is listed with its source, and can be dropped alone', async () => {
    const { stack, host, first } = await withAccepted();
    expect(await host('app', 1).signIn()).toBe('pending');
    expect((await stack.call('read/keys')).keys).toMatchObject([
      { state: 'accepted', finger: fingerprint(keyPair(0).pem) },
      { state: 'denied', finger: fingerprint(keyPair(1).pem), at: stack.aws.now, source: '127.0.0.1', token: 'lab' },
    ]);
    await stack.changeKeys('delete', 'app', 'denied');
    expect(await stack.keys()).toMatchObject({ accepted: ['app'], denied: [] });
    expect(await first.pillar()).toEqual(new Map());
  });

  test('promoting a denied key cuts the old one off', async () => {
    const { stack, host, first } = await withAccepted();
    const rebuilt = host('app', 1);
    await rebuilt.signIn();
    await stack.changeKeys('accept', 'app', 'denied');
    expect(await rebuilt.pillar()).toEqual(new Map());
    await expect(first.pillar()).rejects.toThrow(NotAccepted);
  });

  test('the denied list is bounded', async () => {
    const { stack, host } = await withAccepted();
    for (let n = 1; n <= 6; n++) await host('app', n).signIn();
    expect((await stack.keys()).denied).toHaveLength(4);
  });

  test('a key that replaced the one which the operator was shown is not accepted', async () => {
    const { stack, host } = await site();
    await host('app', 0).signIn();
    const { keys } = await stack.call('read/keys');
    await stack.changeKeys('delete', 'app');
    await host('app', 1).signIn();
    expect(await stack.call('keys/change', { act: 'accept', keys })).toEqual({ changed: [] });
  });

  test('an id that looks like a glob is one minion', async () => {
    const { stack, host } = await site();
    for (const id of ['web*', 'web1']) await host(id).signIn();
    await stack.changeKeys('accept', 'web*');
    expect(await stack.keys()).toMatchObject({ accepted: ['web*'], pending: ['web1'] });
  });

  test.each([true, false])('a minion revokes its own key only with allow_minion_key_revoke (%s)', async (allowed) => {
    const { stack, first } = await withAccepted(`allow_minion_key_revoke: ${allowed}`);
    expect(await first.send({ cmd: 'revoke_auth' })).toBe(allowed);
    expect((await stack.keys()).accepted).toEqual(allowed ? [] : ['app']);
  });
});

describe('by policy', () => {
  test('autoreject comes before autosign, and lines are ids, globs or whole regular expressions', async () => {
    const { host } = await site({
      master: 'autosign_file: sign\nautoreject_file: reject',
      sign: '# the web tier\n*.example.com\ndb[0-9]+\n',
      reject: 'bad.example.com\n',
    } as never);
    const ids = ['a.example.com', 'db12', 'db12x', 'bad.example.com'];
    expect(await Promise.all(ids.map((id) => host(id).signIn()))).toEqual([
      'accepted',
      'accepted',
      'pending',
      'rejected',
    ]);
  });

  test('an autosign grain has to equal a line of its file', async () => {
    const { host } = await site({ master: 'autosign_grains_dir: grains', 'grains/uuid': 'abc\n123\n' } as never);
    const signIn = (id, uuid) => host(id).signIn({ autosign_grains: { uuid } });
    expect([await signIn('a', 'abc'), await signIn('b', 123), await signIn('c', 'ab*')]).toEqual([
      'accepted',
      'accepted',
      'pending',
    ]);
  });

  test('auto_accept replaces no key, and can be limited to tokens and ids', async () => {
    const { stack, host } = await site("saltern: {auto_accept: [{ids: 'ci-*', tokens: [lab]}]}");
    const elsewhere = await stack.relay('other');
    expect(await host('ci-1').signIn()).toBe('accepted');
    for (const other of [host('ci-1', 1), host('db'), elsewhere.minion('ci-2')])
      expect(await other.signIn()).toBe('pending');
  });

  test('max_minions turns newcomers away, and keeps serving the others', async () => {
    const { stack, relay, host } = await site('auto_accept: true\nmax_minions: 2');
    const [a] = await relay.start('a', 'b');
    await stack.pass(3000);
    expect([await host('c').signIn(), await a.signIn()]).toEqual(['full', 'accepted']);
  });

  test('a token caps its pending keys, and has room again once some are dealt with', async () => {
    const { stack, host } = await site('', { maxPending: 2 });
    for (const id of 'abcd') expect(await host(id).signIn()).toBe('pending');
    expect((await stack.keys()).pending).toEqual(['a', 'b']);
    expect((await stack.call('read/status')).notices[0].text).toMatch(/lab has its 2 pending keys/);
    await stack.changeKeys('accept', 'a');
    await stack.pass(MINUTE);
    await host('c').signIn();
    expect((await stack.keys()).pending).toEqual(['b', 'c']);
  });
});

describe('open mode', () => {
  const SCOPED = "saltern: {open_mode: [{ids: 'pxe-*', tokens: [lab]}]}";
  const finger = async (stack) => (await stack.call('read/keys')).keys.map((key) => key.finger);

  test('each boot with a new key gets its pillar', async () => {
    const { stack, host } = await site(SCOPED);
    for (let n = 0; n < 5; n++) {
      await host('pxe-1', n).start();
      expect(await finger(stack)).toEqual([fingerprint(keyPair(n).pem)]);
      await stack.pass(11 * MINUTE);
    }
    expect(await stack.events('*/conflict')).toEqual([]);
  });

  test('a sign-in alone displaces nobody', async () => {
    const { stack, host } = await site(SCOPED);
    await host('pxe-1', 0).start();
    expect(await host('pxe-1', 1).signIn()).toBe('accepted');
    expect(await finger(stack)).toEqual([fingerprint(keyPair(0).pem)]);
  });

  test('racing boots both finish without another sign-in, and lasting rivals fire a conflict', async () => {
    const { stack, host } = await site(SCOPED);
    const rivals = [host('pxe-1', 0), host('pxe-1', 1)];
    for (const rival of rivals) await rival.signIn();
    for (let n = 0; n < 6; n++) await rivals[n % 2].pillar();
    expect(rivals.map(({ signIns }) => signIns)).toEqual([1, 1]);
    for (let n = 0; n < 2; n++) {
      await stack.pass(61_000);
      await rivals[n % 2].pillar();
    }
    await stack.pass();
    expect(await stack.events('saltern/key/pxe-1/conflict')).toHaveLength(1);
  });

  test('outside the scope, and over an operator, a second key is not let in', async () => {
    const { stack, host } = await site(SCOPED);
    const elsewhere = await stack.relay('other');
    for (const id of ['pxe-kept', 'pxe-barred']) await elsewhere.minion(id).signIn();
    await stack.changeKeys('accept', 'pxe-kept');
    await stack.changeKeys('reject', 'pxe-barred');
    await host('pxe-1').start();
    const tries = [
      host('db', 1),
      elsewhere.minion('pxe-1', { keys: keyPair(1) }),
      host('pxe-kept', 1),
      host('pxe-barred', 1),
    ];
    expect(await Promise.all(tries.map((minion) => minion.signIn()))).toEqual([
      'pending',
      'pending',
      'pending',
      'rejected',
    ]);
  });

  test("Salt's own open_mode replaces any key", async () => {
    const { stack, host } = await withAccepted();
    await stack.push('open_mode: true');
    await host('app', 1).start();
    expect(await finger(stack)).toEqual([fingerprint(keyPair(1).pem)]);
  });
});

describe('tokens', () => {
  test('a single-use token lets in one link and one key, and that key may ask again', async () => {
    const stack = await fakeStack('saltern: {auto_accept: [{tokens: [once]}]}');
    const token = await stack.token('once', { uses: 1, expiresInMs: 10 * MINUTE });
    const link = await stack.link(token);
    await link.enrol(token);
    await expect(stack.link(token)).rejects.toThrow('the token once is used up');
    const signIn = (id, n) => link.minion(id, { keys: keyPair(n) }).signIn();
    expect([await signIn('a', 0), await signIn('a', 0), await signIn('a', 1), await signIn('b', 1)]).toEqual([
      'accepted',
      'accepted',
      'pending',
      'pending',
    ]);
    expect(JSON.stringify(stack.aws.logs)).not.toContain(token.slice(-20));
  });

  test('a wrong, expired or misused token is refused with the cause', async () => {
    const stack = await fakeStack();
    const token = await stack.token('t', { expiresInMs: MINUTE, maxLinks: 1 });
    for (const wrong of ['', 'x', `${token}x`, 'saltern.../x.y'])
      await expect(stack.link(wrong)).rejects.toThrow('not an enrolment token');
    await expect(stack.link(token, 'relay')).rejects.toThrow('is for connectors');
    await stack.link(token);
    await expect(stack.link(token)).rejects.toThrow('already has its 1 links');
    await stack.pass(MINUTE);
    await expect(stack.link(token)).rejects.toThrow('the token t is expired');
  });

  test('revoking stops enrolment, and cuts links only on request', async () => {
    const stack = await fakeStack('auto_accept: true');
    const token = await stack.token('t');
    const [minion] = await (await stack.link(token)).start('a');
    await stack.call('keys/token-revoke', { name: 't' });
    await expect(stack.link(token)).rejects.toThrow('revoked');
    await minion.pillar();
    expect(await stack.call('keys/token-revoke', { name: 't', links: true })).toEqual({ cut: 1 });
    await expect(minion.pillar()).rejects.toMatchObject({ status: 401 });
  });
});
