/** A node's own agent, which alone knows what the node runs. */
import { isIPv6 } from 'node:net';
import * as z from 'zod';
import { jsonOf } from '../outbound/http.ts';
import { expand, rootsOf } from '../outbound/pattern.ts';
import { agentState, type CatalogNode, listNodes } from './catalog.ts';
import { bodyOf, type Consul, failureOf } from './client.ts';

const self = z.object({ Config: z.object({ NodeName: z.string() }) });
const checks = z.record(z.string(), z.object({ Node: z.string() }));

/** A node chooses its own name and address, so they may fill in a host name and nothing else. */
export function agentUrl(pattern: string, { Node, Address }: Pick<CatalogNode, 'Node' | 'Address'>): string {
  const address = isIPv6(Address) ? `[${Address}]` : Address;
  const [url] = expand(pattern, { node: Node, address }, (text, root) => {
    const isHost = /^\w[\w.-]*$/.test(text) || (root === 'address' && isIPv6(Address));
    if (!isHost) throw new Error(`its ${root === 'node' ? 'name' : root} cannot be part of a host name`);
  });
  if (!url) throw new Error('it has no address');
  return url;
}

export class Agent {
  readonly #consul: Consul;
  readonly #node: CatalogNode;
  readonly #url: string;

  private constructor(consul: Consul, node: CatalogNode, url: string) {
    this.#consul = consul;
    this.#node = node;
    this.#url = url;
  }

  /** `undefined` for a node that has no agent. A dead node's address may be another machine's by now, so that throws. */
  static async of(consul: Consul, node: CatalogNode, pattern: string): Promise<Agent | undefined> {
    const state = await agentState(consul, node);
    if (state === 'dead') throw new Error('its agent is down');
    return state === 'alive' ? new Agent(consul, node, agentUrl(pattern, node)) : undefined;
  }

  /** ACLs may have left some out. */
  async serviceIds(): Promise<string[]> {
    const answer = await this.#consul.callAgent(this.#url, { method: 'GET', path: 'agent/services' });
    return Object.keys(bodyOf(answer, z.record(z.string(), z.unknown()), "list the agent's services"));
  }

  /** Asked for by id, a hidden service gives 403 and only a missing one 404. */
  async lacks(id: string): Promise<boolean> {
    const answer = await this.#consul.callAgent(this.#url, { method: 'GET', path: `agent/service/${id}` });
    if (answer.status === 404 && /^unknown service/i.test(answer.body)) return true;
    if (answer.status === 200) return false;
    throw failureOf(answer, `say whether the agent has ${id}`);
  }

  /** Its 200 says nothing about the catalog. */
  async deregister(id: string, token: string): Promise<void> {
    const call = { method: 'PUT', path: `agent/service/deregister/${id}` } as const;
    const answer = await this.#consul.callAgent(this.#url, call, token);
    if (answer.status !== 200 && !/unknown service/i.test(answer.body))
      throw failureOf(answer, `deregister ${id} on the agent`);
  }

  /** Throws if the address leads to another node's agent, or may do. */
  async confirmIdentity(): Promise<void> {
    const { Node, Address } = this.#node;
    const get = async (path: string): Promise<unknown> =>
      jsonOf(await this.#consul.callAgent(this.#url, { method: 'GET', path }));
    // `agent/self` needs agent:read. Without it, any check names its node.
    const name =
      self.safeParse(await get('agent/self')).data?.Config.NodeName ??
      Object.values(checks.safeParse(await get('agent/checks')).data ?? {})[0]?.Node;
    if (name !== undefined && name.toLowerCase() !== Node.toLowerCase())
      throw new Error(`${this.#url} is the agent of ${name}`);
    if (name !== undefined || rootsOf(this.#consul.settings.agents ?? '').includes('node')) return;
    if ((await listNodes(this.#consul, `Address == ${JSON.stringify(Address)}`)).length > 1) {
      throw new Error(`several nodes have the address ${Address}, and telling them apart needs agent:read`);
    }
  }
}
