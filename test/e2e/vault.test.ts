/** Real minions and a real Vault, with a lagging standby between Saltern and Vault. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pMap from 'p-map';
import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { LinkClient } from '../../lib/link/client.ts';
import { newLinkSecret } from '../../lib/link/state.ts';
import { toPlain } from '../../lib/salt/value.ts';
import { LaggingProxy, MODES, refusal } from '../support/lagging-proxy.ts';
import { Minion, startMinion } from '../support/minion.ts';
import { SimulatedMinion } from '../support/simulated-minion.ts';
import { type Stack, startStack, waitFor } from '../support/stack.ts';
import { hasProgram, hasSalt } from '../support/tools.ts';
import { startVault, type TestVault } from '../support/vault.ts';

describe.skipIf(!hasProgram('vault') || !hasSalt('3008'))('Vault', () => {
  let vault: TestVault;
  let proxy: LaggingProxy;
  let stack: Stack;
  let web: Minion;
  let link: LinkClient;

  const COMMON = { plain: 'text', inline: 'from-template', common: 'shared' };

  const master = ({ own = {}, wait = '40s' } = {}) => ({
    auto_accept: true,
    vault: {
      url: proxy.url,
      role_name: 'salt-minion',
      policies: ['saltstack/minions', 'saltstack/{minion}'],
      auth: { ...vault.auth, uses: 10_000, ttl: 3600 },
    },
    ext_pillar: [
      { vault: 'path=secret/common' },
      { vault: 'secret/minions/{minion}' },
      { vault: 'secret/minions/nobody' },
    ],
    peer_run: { '.*': ['vault.*'] },
    saltern: { vault: own, pillar_wait: wait },
  });

  beforeAll(async () => {
    vault = await startVault();
    proxy = await LaggingProxy.start(vault);
    await vault.allow('saltstack/minions', 'secret/data/common', 'secret/data/minions/*', 'kv1/inline');
    await vault.write('secret/common', { common: 'shared' });
    await vault.write('kv1/inline', { value: 'from-template' });
    await vault.write('secret/minions/web', { own: 'before' });
    stack = await startStack({
      files: {
        master: master(),
        'pillar/top.sls': "base: {'*': [main]}",
        'pillar/main.sls': "plain: text\ninline: {{ salt['vault.read_secret']('kv1/inline', 'value') }}",
        'salt/top.sls': "base: {'*': [users]}",
        'salt/users.sls': `users:
  file.managed:
    - name: {{ opts.root_dir }}/users
    - contents: "{{ pillar.get('users', []) }}"`,
      },
    });
    web = await startMinion(stack, { id: 'web' }).ready();
    const token = (await stack.ok('token', 'create', 'load', '--relay')).trim();
    link = new LinkClient({ endpoint: stack.endpoint, secret: newLinkSecret(), token, kind: 'relay', name: 'load' });
  });
  beforeEach(() => proxy.reset());
  afterAll(() => link?.close());

  function simulated(id: string) {
    const signIn = (envelope) => link.signIn(envelope, { publishPort: 4505, source: '127.0.0.1' });
    return new SimulatedMinion({ signIn, request: (envelope) => link.request(envelope, 0) }, id);
  }

  /** Asks for the pillar of a new minion, whose token and secret the standby has not heard of. */
  async function pillars(id: string, count: number) {
    await vault.write(`secret/minions/${id}`, { own: id }, proxy.url);
    const minion = simulated(id);
    await minion.signIn();
    return pMap(Array(count).keys(), async () => toPlain(await minion.pillar()), { concurrency: 25 });
  }

  test.each(MODES)(
    '200 pillars are whole and alike while a standby refuses one call in five: mode %s',
    async (mode) => {
      proxy.reset({ mode, share: 0.2, halfApplied: true });
      const id = `load-${mode}`;
      expect(await pillars(id, 200)).toEqual(Array(200).fill({ ...COMMON, own: id }));
      expect(proxy.lagged / proxy.seen.length).toBeGreaterThan(0.15);
      expect([proxy.served('login').length, proxy.served('token/create').length]).toEqual([0, 1]);
    },
  );

  test('salt-call gets its whole pillar through 15 seconds of lag, by way of the queue', async () => {
    const minions = MODES.map((mode) => new Minion(stack, { id: `lag-${mode}` }));
    proxy.modeByMinion = Object.fromEntries(MODES.map((mode) => [`lag-${mode}`, mode]));
    proxy.reset({ mode: 'A', share: 1 });
    const retries = () =>
      stack.calls().filter((call) => call.function === 'retries' && /SendMessage/.test(call.operation)).length;
    const before = retries();

    const answers = Promise.all(minions.map((minion) => minion.json('pillar.get', 'common', 'unmask=True')));
    await waitFor(() => proxy.served('token/create').length === 3);
    await sleep(15_000);
    expect(proxy.served('secret/data')).toEqual([]);
    proxy.catchUp();
    expect(await answers).toEqual(['shared', 'shared', 'shared']);

    expect(retries() - before, 'delayed messages that the retries function sent itself').toBeGreaterThan(6);
    expect(proxy.served('token/create')).toHaveLength(3);
    expect(new Set(proxy.seen.map(({ status }) => status))).toEqual(new Set([200, 403, 404, 412]));
  });

  test('a rate limit is waited out as Retry-After says', async () => {
    const minion = simulated('limited');
    const times = [];
    proxy.fault = () =>
      times.push(Date.now()) === 1 ? refusal(429, 'rate limit quota exceeded', { 'retry-after': '2' }) : undefined;
    expect(toPlain(await minion.pillar())).toEqual(COMMON);
    expect(times[1] - times[0]).toBeGreaterThanOrEqual(2000);
  });

  test.for(['3008', '3007', '3006'])(
    "Salt %s reads a secret with a token of its own, which its key's deletion revokes",
    async (line, { skip }) => {
      if (!hasSalt(line)) skip();
      const id = `reader-${line}`;
      await vault.allow(`saltstack/${id}`, `secret/data/private/${id}`);
      await vault.write(`secret/private/${id}`, { key: line });
      const minion = new Minion(stack, { id, line });
      expect(await minion.json('vault.read_secret', `secret/private/${id}`, 'key')).toBe(line);
      const tokens = await vault.tokensOf(id);
      expect(tokens.filter(({ num_uses }) => num_uses > 9000)).not.toEqual([]);
      await stack.ok('key', '-y', '-d', id);
      await waitFor(async () => (await vault.tokensOf(id)).length === 0);
    },
  );

  // Each test from here on pushes a config of its own.
  test('with retries off the same lag costs pillars, though never in silence', async () => {
    await stack.push({ master: master({ own: { retries: false } }) });
    for (const mode of MODES) {
      proxy.reset({ mode, share: 0.2, halfApplied: true });
      const id = `bare-${mode}`;
      const failed = (await pillars(id, 20)).filter((pillar) => {
        if (typeof pillar !== 'string') expect(pillar).toEqual({ ...COMMON, own: id });
        return typeof pillar === 'string';
      });
      expect(failed[0]).toContain('Vault is lagging');
    }
    proxy.reset({ mode: 'A', share: 1, halfApplied: true });
    const { status, stdout, stderr } = await new Minion(stack, { id: 'bare' }).call('pillar.get', 'common');
    expect(status).not.toBe(0);
    expect(stdout + stderr).toContain('possible eventual consistency issue');
  });

  test('a sealed Vault stops state runs and keeps the last pillar, and unsealing brings the new one', async () => {
    await stack.push({ master: master({ wait: '1s' }) });
    const held = async () => (await stack.json('exec', 'web', 'pillar.get', 'own', 'unmask=True')).web;
    await vault.write('secret/minions/web', { own: 'after' });
    await vault.seal();
    try {
      const [call, ...runs] = await Promise.all([
        web.call('pillar.get', 'own'),
        stack.saltern('exec', 'web', 'state.apply', 'users', 'concurrent=True'),
        stack.saltern('exec', 'web', 'state.highstate', 'concurrent=True'),
        stack.ok('exec', 'web', 'saltutil.refresh_pillar').then(() => stack.saltern('status')),
      ]);
      for (const { status, stdout, stderr } of [call, ...runs]) {
        expect(status).not.toBe(0);
        expect(stdout + stderr).toContain('Vault is sealed');
      }
      expect(existsSync(join(web.root, 'users'))).toBe(false);
      expect(await held()).toBe('before');
    } finally {
      await vault.unseal();
    }
    await waitFor(async () => (await held()) === 'after', { interval: 1000 });
    await stack.ok('exec', 'web', 'state.apply', 'users');
    expect(existsSync(join(web.root, 'users'))).toBe(true);
  });

  test.each(['30s', false])('a minion gets a private CA and one token a read, with wrap %s', async (wrap) => {
    const secure = await startVault({ tls: true });
    await secure.allow('saltstack/minions', 'kv1/a');
    await secure.write('kv1/a', { key: 'over-tls' });
    const block = secure.block(secure.url, { verify: 'ca.pem', issue: { wrap, token: { role_name: 'salt-minion' } } });
    await stack.push({
      master: { ...master(), vault: block, ext_pillar: [] },
      'ca.pem': secure.ca(),
      'pillar/main.sls': '',
    });
    const template = "string={% for n in [1, 2] %}{{ salt['vault.read_secret']('kv1/a', 'key') }};{% endfor %}";
    expect(await web.json('slsutil.renderer', 'default_renderer=jinja', template)).toBe('over-tls;over-tls;');
  });

  test('no log holds a secret or a token', () => {
    expect(stack.log()).toContain('reader-3008');
    expect(stack.log()).not.toMatch(new RegExp(`hvs\\.|from-template|${vault.auth.secret_id}`));
  });
});
