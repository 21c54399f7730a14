/** Against a real Vault, behind the lagging proxy. The master's clock is fake, so its pauses take no time. */
import { beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { SourceFailed, SourceUnavailable } from '../../../lib/master/pillar/errors.ts';
import { renderPillar } from '../../../lib/master/pillar/render.ts';
import { HOUR, MINUTE, SECOND } from '../../../lib/master/time.ts';
import { dict, Float, toPlain } from '../../../lib/salt/value.ts';
import { masterWith } from '../../support/estate-master.ts';
import { LaggingProxy, MODES, NO_LEASE, refusal } from '../../support/lagging-proxy.ts';
import { hasProgram } from '../../support/tools.ts';
import { startVault } from '../../support/vault.ts';

describe.skipIf(!hasProgram('vault'))('pillar from Vault', () => {
  let vault: Awaited<ReturnType<typeof startVault>>;
  let proxy: LaggingProxy;

  beforeAll(async () => {
    vault = await startVault();
    proxy = await LaggingProxy.start(vault);
    await vault.allow('saltstack/minions', 'secret/data/open/*', 'secret/metadata/open/*', 'kv1/open/*');
    await vault.write('secret/open/a', { a: 1 });
    await vault.write('kv1/open/b', { b: 2 });
    await vault.write('secret/closed/c', { c: 3 });
  });
  beforeEach(() => proxy.reset());

  async function estate(paths, { own = {}, block = {}, sls = '' } = {}) {
    const master = await masterWith(
      {
        vault: vault.block(proxy.url, block),
        ext_pillar: paths.map((entry) => ({ vault: entry })),
        saltern: { vault: own },
      },
      { 'pillar/top.sls': "base: {'*': [main]}", 'pillar/main.sls': sls },
    );
    const render = (id = 'web1') => renderPillar(master, { id, grains: new Map() });
    return { master, render, pillar: async (id?) => toPlain(await render(id)) };
  }
  const reads = (part) => proxy.seen.filter(({ method, path }) => method === 'GET' && path.startsWith(`/v1/${part}`));
  const failsWith = async (attempt, kind, text) => {
    await expect(attempt).rejects.toBeInstanceOf(kind);
    await expect(attempt).rejects.toThrow(text);
  };

  describe('policies from the pillar', () => {
    const block = { policies: ['saltstack/minions', 'saltstack/role/{pillar[role]}'] };
    beforeAll(() => vault.allow('saltstack/role/db', 'secret/data/closed/*'));

    test("are not a minion's to choose with pillar=", async () => {
      const overridden = async (own, claimed) => {
        const { master } = await estate([{ path: 'secret/closed/c', optional: true }], { block, sls: `role: ${own}` });
        const override = dict({ role: claimed });
        return toPlain(await renderPillar(master, { id: 'web1', grains: new Map(), override }));
      };
      expect(await overridden('web', 'db')).toEqual({ role: 'db' });
      expect(await overridden('db', 'web')).toEqual({ role: 'web', c: 3 });
    });

    test('also count in a template, which sees no pillar yet', async () => {
      const read = "c: {{ salt['vault.read_secret']('secret/closed/c', 'c', default=0) }}";
      const pillarOf = async (role) => (await estate([], { block, sls: `role: ${role}\n${read}` })).pillar();
      expect([await pillarOf('db'), await pillarOf('web')]).toEqual([
        { role: 'db', c: 3 },
        { role: 'web', c: 0 },
      ]);
    });
  });

  test('sdb gives None for a missing secret, and fails on a forbidden one', async () => {
    const get = async (path) => {
      const files = {
        'pillar/top.sls': "base: {'*': [main]}",
        'pillar/main.sls': `got: {{ salt['sdb.get']('sdb://safe/${path}') | json }}`,
      };
      const master = await masterWith({ vault: vault.block(proxy.url), safe: { driver: 'vault' } }, files);
      return (await renderPillar(master, { id: 'web1', grains: new Map() })).get('got');
    };
    expect([await get('secret/open/a/a'), await get('secret/open/none/a')]).toEqual([1, null]);
    await failsWith(get('secret/closed/c/c'), SourceFailed, 'Vault forbids web1 to read secret/closed/c');
  });

  describe('paths', () => {
    test('reads KV 1 and KV 2, fills in patterns, and skips what is missing or deleted', async () => {
      await vault.write('secret/open/web1', { own: 'é' });
      await vault.write('secret/open/db', { role: 'db' });
      await vault.write('secret/open/gone', { gone: true });
      await vault.api('DELETE', 'secret/data/open/gone');
      const paths = ['path=secret/data/open/a', 'kv1/open/b', 'secret/open/gone', 'secret/open/{pillar[roles]}'];
      const { pillar } = await estate([...paths, { path: 'secret/open/{minion}', nesting_key: 'mine' }], {
        sls: 'roles: [db, none]',
      });
      expect(await pillar()).toEqual({ roles: ['db', 'none'], a: 1, b: 2, role: 'db', mine: { own: 'é' } });
    });

    test('keeps numbers exact', async () => {
      const body = '{"big": 12345678901234567890, "float": 1.0}';
      await fetch(`${vault.url}/v1/kv1/open/numbers`, {
        method: 'POST',
        body,
        headers: { 'X-Vault-Token': vault.rootToken },
      });
      const { render } = await estate(['kv1/open/numbers']);
      expect(Object.fromEntries(await render())).toEqual({ big: 12345678901234567890n, float: new Float(1) });
    });

    test.each(['a?x', 'a#x', '%61', 'a b'])('the minion %j reads its own path and no other', async (id) => {
      await vault.write(`secret/open/${id}`, { id });
      expect(await (await estate(['secret/open/{minion}'])).pillar(id)).toEqual({ id });
    });

    test('a forbidden path fails the pillar by name, and an optional one costs no other secret', async () => {
      const strict = await estate(['secret/closed/c', 'kv1/open/b']);
      await failsWith(strict.pillar(), SourceFailed, 'Vault forbids web1 to read secret/closed/c');
      proxy.reset();
      const lenient = await estate([{ path: 'secret/closed/c', optional: true }, 'kv1/open/b']);
      expect(await lenient.pillar()).toEqual({ b: 2 });
      expect([proxy.served('login').length, proxy.served('token/create').length]).toEqual([1, 1]);
    });

    test.each([
      [{ path: 'secret/open/none', required: true }, 'no secret at secret/open/none'],
      [{ path: 'secret/open/{pillar[none]}', required: true }, 'no value to fill it in with'],
      ['secert/open/a', 'secert/open/a'],
    ])('%j fails the pillar', async (entry, text) => failsWith((await estate([entry])).pillar(), SourceFailed, text));

    test("reads with the minion's policies", async () => {
      await vault.allow('saltstack/db1', 'secret/data/closed/c');
      const { pillar } = await estate([{ path: 'secret/closed/c', optional: true }]);
      expect([await pillar('db1'), await pillar('web1')]).toEqual([{ c: 3 }, {}]);
    });

    test('templates read secrets, and a default does not hide an outage', async () => {
      await vault.write('secret/open/list/v', { n: 'old' });
      await vault.write('secret/open/list/v', { n: 'new' });
      const sls = `
key: {{ salt['vault.read_secret']('secret/open/a', 'a', default=0) }}
whole: {{ salt['vault.read_secret']('kv1/open/b') | json }}
old: {{ salt['vault.read_secret']('secret/open/list/v', 'n', version=1) }}
version: {{ salt['vault.read_secret']('secret/open/list/v', metadata=True).metadata.version }}
listed: {{ salt['vault.list_secrets']('secret/open/list/', keys_only=True) | json }}
fallback: {{ salt['vault.read_secret']('secret/open/none', 'x', default='none given') }}`;
      const { pillar } = await estate([], { sls });
      expect(await pillar()).toEqual({
        key: 1,
        whole: { b: 2 },
        old: 'old',
        version: 2,
        listed: ['v'],
        fallback: 'none given',
      });
      proxy.fault = ({ path }) => (path.endsWith('open/a') ? refusal(503, 'Vault is sealed') : undefined);
      await failsWith(pillar(), SourceUnavailable, 'Vault is sealed');
    });
  });

  describe('tokens', () => {
    test('100 requests at once, of ten secrets each, share one login and one token a minion', async () => {
      const names = Array.from({ length: 10 }, (_, n) => `n${n}`);
      for (const name of names) await vault.write(`kv1/open/${name}`, { [name]: name });
      const { pillar } = await estate(['kv1/open/{pillar[names]}'], {
        sls: `names: [${names}]`,
        own: { max_concurrent: 4 },
      });
      const pillars = await Promise.all(Array.from({ length: 100 }, (_, n) => pillar(`web${n % 5}`)));
      expect(pillars.map((each) => Object.keys(each).length)).toEqual(Array(100).fill(11));
      expect([proxy.served('login').length, proxy.served('token/create').length, proxy.mostAtOnce]).toEqual([1, 5, 4]);
    });

    test('a token serves until it nears its end', async () => {
      const { master, pillar } = await estate(['secret/open/a']);
      for (const [wait, issued] of [
        [0, 1],
        [58 * MINUTE, 1],
        [90 * SECOND, 2],
      ]) {
        master.advance(wait);
        await pillar();
        expect(proxy.served('token/create')).toHaveLength(issued);
      }
    });

    test('a revoked token is replaced', async () => {
      const { master, pillar } = await estate(['secret/open/a', 'kv1/open/b']);
      await pillar('revoked');
      const [{ accessor }] = await vault.tokensOf('revoked');
      await vault.api('POST', 'auth/token/revoke-accessor', { accessor });
      master.advance(MINUTE);
      expect(await pillar('revoked')).toEqual({ a: 1, b: 2 });
      expect(proxy.served('token/create')).toHaveLength(2);
    });

    test('a lost reply makes at most one spare token', async () => {
      const { pillar } = await estate(['secret/open/a']);
      proxy.fault = ({ path }) => (path.includes('token/create') ? 'drop' : undefined);
      await failsWith(pillar('unlucky'), SourceUnavailable, 'auth/token/create');
      expect(await vault.tokensOf('unlucky')).toHaveLength(2);
    });
  });

  describe('lag', () => {
    const cases = [...MODES.map((mode) => ({ mode, halfApplied: false })), { mode: 'A', halfApplied: true }];

    test.each(cases)(
      'a standby that stays behind fails the pillar, then serves the same token: %j',
      async (settings) => {
        const { master, pillar } = await estate([{ path: 'secret/open/a', optional: true }]);
        await pillar('first');
        proxy.reset({ ...settings, share: 1 });
        await failsWith(pillar(), SourceUnavailable, 'Vault is lagging');
        master.advance(15 * SECOND);
        await failsWith(pillar(), SourceUnavailable, 'Vault is lagging');
        proxy.catchUp();
        expect(await pillar()).toEqual({ a: 1 });
        expect(proxy.served('token/create')).toHaveLength(1);
        const sent = new Set(reads('secret').map(({ token, index }) => `${token} ${index}`));
        expect(sent.size).toBe(1);
        expect(reads('secret')[0].index).toHaveLength(settings.mode === 'A' ? 0 : 1);
      },
    );

    test.each([
      refusal(412, 'required index state not present'),
      refusal(500, NO_LEASE),
      refusal(400, NO_LEASE),
      refusal(307),
    ])('two refusals just after a login cost no second login: $status', async (reply) => {
      let left = 2;
      proxy.fault = ({ path }) => (path.includes('token/create') && left-- > 0 ? reply : undefined);
      expect(await (await estate(['secret/open/a'])).pillar()).toEqual({ a: 1 });
      expect(proxy.served('login')).toHaveLength(1);
    });

    test('a standby that denies a token for minutes costs no new one', async () => {
      const { master, pillar } = await estate(['secret/open/a']);
      proxy.reset({ mode: 'A', share: 0.2 });
      for (let n = 0; n < 40; n++) {
        expect(await pillar()).toEqual({ a: 1 });
        if (n >= 20) master.advance(10 * SECOND);
      }
      expect(proxy.served('token/create')).toHaveLength(1);
    });

    test('a secret that is newer than the token is not taken for missing', async () => {
      const { master, pillar } = await estate(['secret/open/fresh']);
      expect(await pillar()).toEqual({});
      master.advance(SECOND);
      proxy.reset({ share: 1 });
      await vault.write('secret/open/fresh', { fresh: true }, proxy.url);
      await failsWith(pillar(), SourceUnavailable, 'Vault is lagging');
      proxy.catchUp();
      expect(await pillar()).toEqual({ fresh: true });
    });

    test('a missing secret is skipped once the standby reaches the index that it was first asked for', async () => {
      const { master, pillar } = await estate(['secret/open/none']);
      await pillar();
      master.advance(SECOND);
      proxy.reset({ share: 1 });
      await failsWith(pillar(), SourceUnavailable, 'Vault is lagging');
      proxy.catchUp();
      expect(await pillar()).toEqual({});
    });

    test("with no index, further reads overrule a standby's 404", async () => {
      proxy.reset({ mode: 'A' });
      const { pillar } = await estate(['secret/open/later']);
      await pillar();
      proxy.reset({ mode: 'A', share: 0.2 });
      await vault.write('secret/open/later', { later: true }, proxy.url);
      for (let n = 0; n < 30; n++) expect(await pillar()).toEqual({ later: true });
      expect(proxy.lagged).toBeGreaterThan(2);
    });

    test("a new token's refusal in a policy's words does not skip an optional path", async () => {
      const { pillar } = await estate([{ path: 'secret/open/a', optional: true }]);
      proxy.fault = ({ method }) =>
        method === 'GET' ? refusal(403, '1 error occurred:\n\t* permission denied\n\n') : undefined;
      await failsWith(pillar(), SourceUnavailable, 'Vault is lagging');
    });

    test('forward_to_active passes the standby by, or says that Vault does not allow it', async () => {
      const { master, pillar } = await estate(['secret/open/a'], { own: { forward_to_active: true } });
      await failsWith(pillar(), SourceFailed, 'X-Vault-Forward disabled');
      master.advance(HOUR);
      proxy.reset({ share: 1, allowForwarding: true });
      expect([await pillar(), proxy.lagged]).toEqual([{ a: 1 }, 0]);
    });
  });

  describe('rate limits', () => {
    const limited = (headers?) => refusal(429, 'rate limit quota exceeded', headers);

    test('Retry-After is handed on, and holds back other requests meanwhile', async () => {
      const { master, pillar } = await estate(['secret/open/a']);
      await pillar();
      proxy.reset({ fault: () => limited({ 'retry-after': '2' }) });
      await expect(pillar()).rejects.toMatchObject({ name: 'SourceUnavailable', retryAfterMs: 2000 });
      await failsWith(pillar('other'), SourceUnavailable, 'rate limit');
      expect(proxy.seen).toHaveLength(1);
      proxy.reset();
      master.advance(2 * SECOND);
      expect(await pillar()).toEqual({ a: 1 });
    });

    test('with no Retry-After it backs off, and gives the request back within a second', async () => {
      const { master, pillar } = await estate(['secret/open/a']);
      await pillar();
      proxy.reset({ fault: () => limited() });
      const start = master.now();
      await failsWith(pillar(), SourceUnavailable, 'rate limit');
      expect(master.now() - start).toBeLessThanOrEqual(SECOND);
      expect(proxy.seen.length).toBeGreaterThan(3);
      expect(proxy.seen.length).toBeLessThan(9);
    });
  });
});
