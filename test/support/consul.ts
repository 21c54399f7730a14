/** A real Consul on loopback, with ACLs that deny by default. Each agent has its own address and the same ports. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { jsonOf, send } from '../../lib/master/outbound/http.ts';
import { freePort } from './processes.ts';
import { soon, startService } from './service.ts';
import type { TestVault } from './vault.ts';

/** The least that docs/consul.md asks for. */
export const SALTERN_RULES = 'node_prefix "" { policy = "write" }\nservice_prefix "" { policy = "read" }';

const MANAGEMENT = 'a3c1d2e4-0000-4000-8000-000000000001';

export type TestConsul = Awaited<ReturnType<typeof startConsul>>;

export async function startConsul() {
  const [http, serf, rpc] = [await freePort(), await freePort(), await freePort()];
  const url = `http://127.0.0.1:${http}`;
  let names = 0;

  const api = async (method, path, json?, { token = MANAGEMENT, base = url } = {}) => {
    const answer = await send({ method, base, path, json, headers: { 'X-Consul-Token': token }, trust: true });
    if (answer.status >= 400) throw new Error(`${method} ${path}: ${answer.status} ${answer.body}`);
    return jsonOf(answer);
  };
  const node = (name: string) => api('GET', `catalog/node/${name}`);
  const policy = async (rules: string) => (await api('PUT', 'acl/policy', { Name: `p${++names}`, Rules: rules })).Name;
  const token = async (rules: string) =>
    (await api('PUT', 'acl/token', { Policies: [{ Name: await policy(rules) }] })).SecretID as string;

  const launch = async (name: string, address: string, config) => {
    const base = `http://${address}:${http}`;
    const service = await startService(
      'consul',
      (dir) => {
        const common = {
          node_name: name,
          data_dir: dir,
          bind_addr: address,
          client_addr: address,
          ports: { http, serf_lan: serf, server: rpc, serf_wan: -1, dns: -1, grpc: -1 },
          disable_update_check: true,
          disable_host_node_id: true,
          // A dead agent is noticed in a few seconds.
          gossip_lan: { probe_interval: '500ms', probe_timeout: '400ms', suspicion_mult: 4 },
        };
        writeFileSync(join(dir, 'consul.json'), JSON.stringify({ ...common, ...config }));
        return ['agent', '-config-file', join(dir, 'consul.json')];
      },
      async () => {
        const { ID } = (await node(name)).Node;
        const { NodeID } = (await api('GET', 'agent/self', undefined, { base })).Config;
        return NodeID === ID && (await health(name)) === 'passing';
      },
    );
    return { base, stop: () => service.child.stop('SIGKILL') };
  };
  const health = async (name: string) =>
    (await api('GET', `health/node/${name}`)).find((check) => check.CheckID === 'serfHealth')?.Status;
  const services = async (name: string) => Object.keys((await node(name))?.Services ?? {}).sort();
  const acl = (tokens) => ({ enabled: true, default_policy: 'deny', token_ttl: '0s', tokens });

  await launch('server', '127.0.0.1', {
    server: true,
    bootstrap_expect: 1,
    performance: { raft_multiplier: 1 },
    acl: acl({ master: MANAGEMENT, agent: MANAGEMENT }),
  });

  let addresses = 1;
  return {
    url,
    agents: `http://{address}:${http}`,
    managementToken: MANAGEMENT,
    api,
    node,
    health,
    services,
    policy,
    token,
    salternToken: await token(SALTERN_RULES),

    async startAgent(name: string, address = `127.0.0.${++addresses}`) {
      const { base, stop } = await launch(name, address, {
        retry_join: [`127.0.0.1:${serf}`],
        retry_interval: '200ms',
        acl: acl({ agent: await token(`node "${name}" { policy = "write" }\nservice_prefix "" { policy = "read" }`) }),
      });
      return {
        address,
        /** As a machine dies: the agent says no goodbye. */
        async kill() {
          await stop();
          await soon(async () => (await health(name)) === 'critical');
        },
        async register(id: string, token = MANAGEMENT) {
          await api(
            'PUT',
            'agent/service/register',
            { ID: id, Name: 'api', Check: { TTL: '1h', Status: 'passing' } },
            { token, base },
          );
          await soon(async () => (await services(name)).includes(id));
        },
        deregister: (id: string) => api('PUT', `agent/service/deregister/${id}`, undefined, { base }),
        services: async () => Object.keys(await api('GET', 'agent/services', undefined, { base })).sort(),
      };
    },

    /** Lets Vault issue tokens: `consul/creds/api` for the service `api`, and `consul/creds/saltern`. */
    async connect(vault: TestVault) {
      await vault.api('POST', 'sys/mounts/consul', { type: 'consul' });
      await vault.api('POST', 'consul/config/access', { address: `127.0.0.1:${http}`, token: MANAGEMENT });
      for (const [role, rules] of [
        ['api', 'service "api" { policy = "write" }'],
        ['saltern', SALTERN_RULES],
      ]) {
        await vault.api('POST', `consul/roles/${role}`, { consul_policies: [await policy(rules)] });
      }
    },
  };
}
