import { beforeAll, describe, expect, test } from 'vitest';
import { storeMinionData } from '../../../lib/master/minion-data/minion-data.ts';
import { renderPillar } from '../../../lib/master/pillar/render.ts';
import { currentConfig } from '../../../lib/master/releases/current.ts';
import { MINUTE, SECOND } from '../../../lib/master/time.ts';
import { revokeVaultTokens } from '../../../lib/master/vault/retirement.ts';
import { VAULT_RUNNERS } from '../../../lib/master/vault/runners.ts';
import { dict } from '../../../lib/salt/value.ts';
import { masterWith } from '../../support/estate-master.ts';
import { hasProgram } from '../../support/tools.ts';
import { startVault } from '../../support/vault.ts';

describe.skipIf(!hasProgram('vault'))('tokens for minions', () => {
  let vault: Awaited<ReturnType<typeof startVault>>;

  beforeAll(async () => {
    vault = await startVault();
    await vault.allow('saltstack/minions', 'secret/data/a');
    await vault.write('secret/a', { a: 1 });
  });

  const estate = (block = {}, more = {}, files = {}) =>
    masterWith({ vault: vault.block(vault.url, block), ...more }, files);
  const issue = (settings) => ({ issue: { token: { role_name: 'salt-minion' }, ...settings } });
  const ask = async (master, id, { fun = 'generate_token', incarnation = 'first', ...args } = {}) =>
    VAULT_RUNNERS[`vault.${fun}`].run(master, {
      args: dict({ minion_id: id, impersonated_by_master: false, ...args }),
      config: await currentConfig(master),
      sender: { id, incarnation },
    });

  test.each([{ minion_id: 'db1' }, { impersonated_by_master: true }])('a request with %j gets none', async (args) => {
    expect(await ask(await estate(), 'web1', args)).toEqual({ error: 'a minion may ask only for a token of its own' });
    expect([...(await vault.tokensOf('web1')), ...(await vault.tokensOf('db1'))]).toEqual([]);
  });

  test.each([
    [{ policies: ['saltstack/{pillar[role]}'] }, 'no Vault policy matches'],
    [issue({ block_minion_requests: true }), 'block_minion_requests'],
    [{ policies: ['admin'] }, 'must be subset'],
  ])('under %j a minion is told why it gets none', async (block, text) => {
    expect((await ask(await estate(block), 'web2')).error).toContain(text);
    expect(await vault.tokensOf('web2')).toEqual([]);
  });

  test('policies come from the pillar and, on request, from grains', async () => {
    const master = await estate(
      { policies: ['saltstack/{pillar[roles]}', 'saltstack/site/{grains[site]}'] },
      { saltern: { vault: { policies_from_grains: true } }, ext_pillar: [{ vault: 'secret/forbidden' }] },
      { 'pillar/top.sls': "base: {'*': [roles]}", 'pillar/roles.sls': 'roles: [DB, web]' },
    );
    await storeMinionData(master, 'web3', { grains: dict({ site: 'eu' }) });
    await ask(master, 'web3');
    const [{ policies }] = await vault.tokensOf('web3');
    expect(policies).toEqual(['default', 'saltstack/db', 'saltstack/site/eu', 'saltstack/web']);
  });

  test("policies come from the minion's own pillarenv", async () => {
    const files = { 'pillar/top.sls': "{{ saltenv }}: {'*': [roles]}", 'pillar/roles.sls': 'role: {{ saltenv }}' };
    const roots = { 'master.d/roots.conf': 'pillar_roots: {__env__: [pillar]}' };
    const master = await estate({ policies: ['saltstack/{pillar[role]}'] }, {}, { ...files, ...roots });
    await storeMinionData(master, 'staged', { grains: dict({}), pillar: dict({}), pillarenv: 'staging' });
    await ask(master, 'staged');
    expect((await vault.tokensOf('staged'))[0].policies).toEqual(['default', 'saltstack/staging']);
  });

  test('a pillar that does not render gives no token with fewer policies', async () => {
    const files = { 'pillar/top.sls': "base: {'*': [roles]}", 'pillar/roles.sls': 'roles: {{ grains.role.name }}' };
    const master = await estate({ policies: ['saltstack/minions', 'saltstack/{pillar[roles]}'] }, {}, files);
    expect((await ask(master, 'broken')).error).toContain('saltern pillar broken');
    expect(await vault.tokensOf('broken')).toEqual([]);
  });

  test("a minion's wishes count only where they are allowed", async () => {
    const wishes = { ttl: '2m', uses: 7 };
    expect(await ask(await estate(), 'web4', wishes)).toMatchObject({ uses: 1 });
    const open = await estate(issue({ allow_minion_override_params: true }));
    expect(await ask(open, 'web4', wishes)).toMatchObject({ uses: 7, lease_duration: 120 });
    expect((await ask(open, 'web4', { uses: -1 })).error).toContain('issue_params:num_uses');
  });

  test('config_only makes no token', async () => {
    const reply = await ask(await estate(), 'web5', { fun: 'get_config', config_only: true });
    expect(reply).toMatchObject({ server: { url: vault.url }, auth: { method: 'token' } });
    expect(await vault.tokensOf('web5')).toEqual([]);
  });

  test("retirement revokes wrapped, plain and pillar tokens, and spares a successor's and a neighbour's", async () => {
    const master = await estate({}, { ext_pillar: [{ vault: 'secret/a' }] });
    const pillar = () => renderPillar(master, { id: 'old', grains: new Map() });
    await Promise.all([
      ask(master, 'old'),
      ask(master, 'old', { fun: 'generate_new_token' }),
      pillar(),
      ask(master, 'neighbour'),
    ]);
    expect(await vault.tokensOf('old')).toHaveLength(3);
    const retiredAt = master.now();
    master.advance(SECOND);
    const { token } = await ask(master, 'old', { incarnation: 'second' });

    await revokeVaultTokens.run(master, { id: 'old', incarnation: 'first', retiredAt, hasSuccessor: true }, 0);
    const { accessor } = (await vault.api('POST', 'auth/token/lookup', { token })).data;
    expect(await vault.tokensOf('old')).toMatchObject([{ accessor }]);
    expect(await vault.tokensOf('neighbour')).toHaveLength(1);
    expect((await pillar()).get('a')).toBe(1);

    await ask(master, 'old');
    await master.pass(2 * MINUTE);
    expect(await vault.tokensOf('old'), 'a token that was on its way is revoked later').toHaveLength(2);
  });

  test('a sealed Vault leaves the accessor for the next attempt', async () => {
    const master = await estate();
    await ask(master, 'sealed');
    const retire = () =>
      revokeVaultTokens.run(master, { id: 'sealed', incarnation: 'first', retiredAt: master.now() }, 0);
    await vault.seal();
    await expect(retire()).rejects.toThrow('Vault is sealed');
    await vault.unseal();
    await retire();
    expect(await vault.tokensOf('sealed')).toEqual([]);
  });
});
