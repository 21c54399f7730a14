/** Against a real Consul with ACLs. The master's clock is fake, so its later looks come at once. */
import { beforeAll, describe, expect, test } from 'vitest';
import { consulActions } from '../../../lib/master/consul/actions.ts';
import { removeConsulNode } from '../../../lib/master/consul/retirement.ts';
import { CONSUL_RUNNERS } from '../../../lib/master/consul/runners.ts';
import { noteMinionStart, scheduleConsulWork } from '../../../lib/master/consul/schedule.ts';
import { checkConsul } from '../../../lib/master/consul/status.ts';
import { currentConfig } from '../../../lib/master/releases/current.ts';
import { MINUTE, SECOND } from '../../../lib/master/time.ts';
import { dict } from '../../../lib/salt/value.ts';
import { startConsul } from '../../support/consul.ts';
import { masterWith } from '../../support/estate-master.ts';
import { freePort } from '../../support/processes.ts';
import { hasProgram } from '../../support/tools.ts';

describe.skipIf(!hasProgram('consul'))('the Consul catalog', () => {
  let consul: Awaited<ReturnType<typeof startConsul>>;
  let web: Awaited<ReturnType<typeof consul.startAgent>>;

  beforeAll(async () => {
    consul = await startConsul();
    web = await consul.startAgent('web');
    await web.register('neighbour');
  });

  const estate = (settings = {}) =>
    masterWith({
      saltern: { consul: { url: consul.url, token: consul.salternToken, agents: consul.agents, ...settings } },
    });
  const act = (master, name, input = {}) => consulActions[name].run(master, input, 'tester');
  const deregister = (master, input) => act(master, 'run/consul-deregister', input);
  const onNode = (entries, name) => entries.filter(({ node }) => node === name);
  const enter = (Node, more = {}) => consul.api('PUT', 'catalog/register', { Node, Address: '127.0.0.1', ...more });
  const serf = (Status) => ({ Check: { CheckID: 'serfHealth', Name: 'serf', Status } });
  const kept = async (master) => (await master.events('saltern/consul/kept')).map(({ reason }) => reason);

  /** Registers a service with a token, and revokes that token. */
  async function orphan(agent, id) {
    const token = await consul.token('service "api" { policy = "write" }');
    await agent.register(id, token);
    const { AccessorID } = await consul.api('GET', 'acl/token/self', undefined, { token });
    await consul.api('DELETE', `acl/token/${AccessorID}`);
  }
  async function zombie(agent, id) {
    await orphan(agent, id);
    await agent.deregister(id);
  }

  describe('deregister', () => {
    test('asks the agent where it has a token, and falls back to the catalog when that leaves a zombie', async () => {
      const master = await estate();
      const token = await consul.token('service "api" { policy = "write" }\nnode_prefix "" { policy = "read" }');
      await web.register('healthy');
      await orphan(web, 'orphan');
      const by = async (service) => (await deregister(master, { node: 'web', service, token })).removed;
      expect(await by('healthy')).toEqual([{ service: 'healthy', by: 'agent' }]);
      expect(await by('orphan')).toEqual([{ service: 'orphan', by: 'catalog' }]);
      expect(await by('orphan')).toEqual([]);
      expect([await consul.services('web'), await web.services()]).toEqual([['neighbour'], ['neighbour']]);
    });

    test('takes a name for all its instances, and keeps odd ids as text', async () => {
      for (const ID of ['a/../b', 'c?d#e']) await enter('outside', { Service: { ID, Service: 'db' } });
      await enter('outside', { Service: { ID: 'b', Service: 'other' } });
      expect((await deregister(await estate(), { node: 'outside', service: 'db' })).removed).toHaveLength(2);
      expect(await consul.services('outside')).toEqual(['b']);
    });

    test.each([{ service: '' }, {}, { service: 'neighbour', all: true }])('%j removes nothing', async (input) => {
      await expect(deregister(await estate(), { node: 'web', ...input })).rejects.toMatchObject({ name: 'Refusal' });
      expect(await consul.services('web')).toEqual(['neighbour']);
    });

    test('a node that ACLs hide is an error, not a success', async () => {
      const master = await estate({ token: await consul.token('service_prefix "" { policy = "write" }') });
      await expect(deregister(master, { node: 'web', service: 'neighbour' })).rejects.toThrow('hides node web');
    });

    test('warns that a live agent still has the service, and reports its return without a fight', async () => {
      const master = await estate();
      await web.register('alive');
      expect((await deregister(master, { node: 'web', service: 'alive' })).warnings).toEqual([
        expect.stringContaining('will put it back'),
      ]);
      await web.deregister('alive');
      await web.register('alive');
      await master.pass(20 * MINUTE);
      expect(await consul.services('web')).toContain('alive');
      expect(await kept(master)).toEqual(['it came back, and its agent is alive']);
      await web.deregister('alive');
    });

    test('removes a dead node again when it comes back', async () => {
      const master = await estate();
      const comeBack = () => enter('ghost', { ID: '11111111-1111-4111-8111-111111111111', ...serf('critical') });
      await comeBack();
      await deregister(master, { node: 'ghost', all: true });
      await comeBack();
      await master.pass(4 * MINUTE);
      expect(await consul.node('ghost')).not.toBeNull();
      await master.pass(2 * MINUTE);
      expect(await consul.node('ghost')).toBeNull();
    });

    test.each([
      ['db', { node: 'web' }],
      ['db', { minion: 'web' }],
      ['WEB', {}],
    ])('the minion %s cannot reach another node with %j', async (id, args) => {
      const master = await estate();
      const call = {
        args: dict({ service: 'neighbour', ...args }),
        config: await currentConfig(master),
        sender: { id },
      };
      await expect(CONSUL_RUNNERS['consul.deregister'].run(master, call)).rejects.toThrow('only from its own node');
      expect(await consul.services('web')).toEqual(['neighbour']);
    });
  });

  test('a minion is told when Consul is away', async () => {
    const master = await estate({ url: `http://127.0.0.1:${await freePort()}` });
    const call = { args: dict({ service: 'api' }), config: await currentConfig(master), sender: { id: 'web' } };
    await expect(CONSUL_RUNNERS['consul.deregister'].run(master, call)).rejects.toMatchObject({
      name: 'Refusal',
      message: expect.stringContaining('cannot reach'),
    });
  });

  describe('zombies', () => {
    test('only proof removes one', async () => {
      await zombie(web, 'undead');
      const scan = async (settings) => act(await estate(settings), 'run/consul-remove-zombies');

      const unreachable = await scan({ agents: `http://{address}:${await freePort()}` });
      expect(onNode(unreachable.unchecked, 'web')[0].reason).toContain('cannot reach');
      const blindOnAgent = await scan({ agent_token: await consul.token('node_prefix "" { policy = "read" }') });
      expect(onNode(blindOnAgent.unchecked, 'web')[0].reason).toContain('Permission denied');
      const blind = await scan({ token: await consul.token('node_prefix "" { policy = "write" }') });
      expect(blind).toMatchObject({ zombies: [], lacking: ['service:read'] });
      const listed = await act(await estate(), 'read/consul-zombies');
      expect(listed.zombies).toEqual([{ node: 'web', service: 'undead', name: 'api', removed: false }]);
      expect(await consul.services('web')).toEqual(['neighbour', 'undead']);

      expect((await scan()).zombies).toMatchObject([{ service: 'undead', removed: true }]);
      expect([await consul.services('web'), await consul.services('server')]).toEqual([['neighbour'], ['consul']]);
    });

    test("another node's agent at the same address is no witness", async () => {
      const Service = { ID: 'db', Service: 'db' };
      await enter('twin', { Address: web.address, Service, ...serf('passing') });
      await enter('server-twin', { Service, ...serf('passing') });
      await enter('dead', { Address: web.address, Service, ...serf('critical') });
      await enter('agentless', { Address: web.address, Service });
      const { zombies, unchecked } = await act(await estate(), 'run/consul-remove-zombies');
      expect(zombies).toEqual([]);
      expect(unchecked).toEqual([
        { node: 'dead', reason: 'its agent is down' },
        { node: 'server-twin', reason: expect.stringContaining('several nodes have the address') },
        { node: 'twin', reason: expect.stringContaining('is the agent of web') },
      ]);
    });

    test('the schedule removes them, period after period', async () => {
      const master = await estate({ remove_zombies: '10m' });
      await scheduleConsulWork(master, await currentConfig(master));
      await master.pass(SECOND);
      await zombie(web, 'later');
      await master.pass(9 * MINUTE);
      expect(await consul.services('web')).toContain('later');
      await master.pass(2 * MINUTE);
      expect(await consul.services('web')).toEqual(['neighbour']);
      expect(await master.events('saltern/consul/zombie')).toEqual([{ node: 'web', service: 'later' }]);
    });
  });

  describe('retirement', () => {
    const start = async (master, id) => {
      await noteMinionStart(master, await currentConfig(master), { id, incarnation: 'first' });
      await master.pass(SECOND);
    };
    const retire = (master, id, hasSuccessor = false) =>
      removeConsulNode.run(master, { id, incarnation: 'first', retiredAt: master.now(), hasSuccessor }, 0);

    test("spares a successor's node, and clears the zombies that it inherited", async () => {
      const master = await estate();
      const first = await consul.startAgent('reused');
      await start(master, 'reused');
      await first.register('inherited');
      await first.kill();
      const second = await consul.startAgent('reused', first.address);
      await second.register('new');
      await zombie(second, 'stuck');
      await retire(master, 'reused');
      await master.pass(20 * MINUTE);
      expect(await consul.services('reused')).toEqual(['new']);
      expect(await kept(master)).toEqual(['another machine has taken its name']);
    });

    test.each([
      ['seen', 'passing', false, true],
      ['seen', 'passing', true, false],
      ['unseen', 'critical', false, true],
      ['unseen', 'critical', true, false],
      ['unseen', 'passing', false, false],
    ])('a node %s in life, with a %s agent, successor %s: removed %s', async (seen, status, hasSuccessor, removed) => {
      const master = await estate({ agents: undefined });
      const id = `${seen}-${status}-${hasSuccessor}`;
      await enter(id, { ID: crypto.randomUUID(), ...serf(status) });
      if (seen === 'seen') await start(master, id);
      await retire(master, id, hasSuccessor);
      expect((await consul.node(id)) === null).toBe(removed);
    });

    test('leaves a node whose name differs in case', async () => {
      await enter('cased', serf('critical'));
      await retire(await estate(), 'CASED');
      expect(await consul.node('cased')).not.toBeNull();
    });
  });

  test('status says whether Consul answers, and what the token lacks', async () => {
    const problems = async (settings) =>
      (await checkConsul(await estate(settings))).filter(({ ok }) => !ok).map(({ detail }) => detail);
    expect(await problems()).toEqual([]);
    expect(await problems({ token: await consul.token('service_prefix "" { policy = "read" }') })).toEqual([
      "Saltern's token lacks node:write",
    ]);
    expect(await problems({ token: crypto.randomUUID() })).toEqual([expect.stringContaining('ACL not found')]);
    expect(await problems({ url: `http://127.0.0.1:${await freePort()}` })).toEqual([
      expect.stringContaining('cannot reach'),
    ]);
  });
});
