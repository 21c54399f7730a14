/** Real Consul with ACLs, whose tokens, Saltern's included, come from a real Vault. */
import { beforeAll, describe, expect, test } from 'vitest';
import { startConsul, type TestConsul } from '../support/consul.ts';
import { type Minion, startMinion } from '../support/minion.ts';
import { type Stack, startStack, waitFor } from '../support/stack.ts';
import { hasProgram, hasSalt } from '../support/tools.ts';
import { SALTERN_POLICY, startVault, type TestVault } from '../support/vault.ts';

describe.skipIf(!hasProgram('vault') || !hasProgram('consul') || !hasSalt('3008'))('Consul', () => {
  let vault: TestVault;
  let consul: TestConsul;
  let stack: Stack;
  let web: Minion;
  let agent: Awaited<ReturnType<TestConsul['startAgent']>>;

  const master = (settings = {}) => ({
    auto_accept: true,
    vault: vault.block(vault.url, { issue: { token: { role_name: 'salt-minion', params: { num_uses: 0 } } } }),
    peer_run: { '.*': ['vault.*', 'consul.deregister'] },
    reactor: [{ 'app/stopped': ['salt://stopped.sls'] }],
    saltern: { consul: { url: consul.url, vault_role: 'saltern', agents: consul.agents, ...settings } },
  });

  beforeAll(async () => {
    [vault, consul] = await Promise.all([startVault(), startConsul()]);
    await consul.connect(vault);
    await vault.policy('saltern', `${SALTERN_POLICY}\npath "consul/creds/saltern" { capabilities = ["read"] }`);
    await vault.allow('saltstack/minions', 'consul/creds/api');
    agent = await consul.startAgent('web');
    await agent.register('neighbour');
    stack = await startStack({
      tick: 1,
      files: {
        master: master(),
        'salt/stopped.sls': `drop the service:
  runner.consul.deregister:
    - args:
      - minion: {{ data['id'] }}
      - service: {{ data['data']['service'] }}`,
      },
    });
    web = await startMinion(stack, { id: 'web' }).ready();
  });

  const listed = (node, services) => waitFor(async () => `${await consul.services(node)}` === `${services}`);

  /** Vault revokes the service's token; the agent then says 200 to its deregistration, and the catalog keeps it. */
  async function zombie(id) {
    const { lease_id, data } = await vault.api('GET', 'consul/creds/api');
    await agent.register(id, data.token);
    await vault.api('PUT', 'sys/leases/revoke', { lease_id, sync: true });
    await agent.deregister(id);
    expect(await agent.services()).toEqual(['neighbour']);
    expect(await consul.api('GET', 'health/node/web')).toContainEqual(
      expect.objectContaining({ ServiceID: id, Status: 'passing' }),
    );
  }

  test('status finds the rights that the docs ask for', async () => {
    const report = await stack.ok('status');
    expect(report).toContain('may issue and revoke tokens');
    expect(report).toContain('has node:write and service:read');
  });

  test('a zombie goes by command, with its check', async () => {
    await zombie('one');
    await zombie('two');
    expect((await stack.json('consul', 'zombies')).zombies.map(({ service }) => service)).toEqual(['one', 'two']);
    expect((await stack.saltern('consul', 'deregister', 'web', '')).status).toBe(2);
    expect(await stack.ok('consul', 'deregister', 'web', 'one')).toBe('Removed one from web through the catalog.\n');
    expect(await stack.ok('consul', 'zombies', '--remove')).toMatch(/^web +two +api +removed$/m);
    expect(await consul.services('web')).toEqual(['neighbour']);
    expect((await consul.api('GET', 'health/node/web')).map(({ CheckID }) => CheckID)).toEqual([
      'serfHealth',
      'service:neighbour',
    ]);
  });

  test('Saltern leases a new token when Vault has revoked its own', async () => {
    await vault.api('PUT', 'sys/leases/revoke-prefix/consul/creds/saltern', { sync: true });
    expect(await stack.json('consul', 'zombies')).toEqual({ zombies: [], unchecked: [] });
  });

  test("a zombie goes at its minion's request, and by a reactor", async () => {
    await zombie('asked');
    await zombie('reacted');
    const reply = await stack.json('exec', 'web', 'publish.runner', 'consul.deregister', 'arg=["service=asked"]');
    expect(reply.web.removed).toEqual([{ service: 'asked', by: 'catalog' }]);
    await stack.ok('exec', 'web', 'event.send', 'app/stopped', 'service=reacted');
    await listed('web', ['neighbour']);
  });

  test('a zombie goes by schedule', async () => {
    await zombie('scheduled');
    await stack.push({ master: master({ remove_zombies: '1s' }) });
    await listed('web', ['neighbour']);
    await stack.push({ master: master() });
  });

  test("retirement revokes a minion's Consul token and removes its node, but not a neighbour or a successor", async () => {
    const agents = { db: await consul.startAgent('db'), reused: await consul.startAgent('reused') };
    const minions = await Promise.all(['db', 'reused'].map((id) => startMinion(stack, { id }).ready()));
    const creds = await stack.json('exec', '-L', 'db,reused', 'vault.query', 'GET', 'consul/creds/api');
    for (const { id } of minions) await agents[id].register('api', creds[id].data.token);
    await Promise.all([...minions.map((minion) => minion.stop()), agents.db.kill(), agents.reused.kill()]);
    const successor = await consul.startAgent('reused', agents.reused.address);
    await successor.register('new');
    const { ID } = (await consul.node('reused')).Node;

    await stack.ok('key', '-y', '-d', 'db');
    await stack.ok('key', '-y', '-d', 'reused');
    await waitFor(async () => (await consul.node('db')) === null);
    const [event] = await waitFor(async () => {
      const events = await stack.json('events', 'saltern/consul/kept');
      return events.length > 0 && events;
    });
    expect(event.data).toMatchObject({ node: 'reused', reason: 'another machine has taken its name' });
    expect(await consul.node('reused')).toMatchObject({ Node: { ID } });
    expect([await consul.services('reused'), await consul.services('web')]).toEqual([['new'], ['neighbour']]);
    await expect(consul.api('GET', 'acl/token/self', undefined, creds.db.data)).rejects.toThrow('ACL not found');
  });

  test('retirement removes a zombie from under an agent that still runs', async () => {
    await zombie('last');
    await web.stop();
    await stack.ok('key', '-y', '-d', 'web');
    await waitFor(async () => !(await consul.services('web')).includes('last'));
    expect(await consul.services('reused')).toEqual(['new']);
  });
});
