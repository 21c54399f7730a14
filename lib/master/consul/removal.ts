/** Takes services and nodes out of the catalog, reads that they are gone, and arranges to look again. */
import { Unavailable } from '../errors.ts';
import { messageOf } from '../master.ts';
import { SECOND } from '../time.ts';
import { prompt } from '../work/prompt.ts';
import { Agent } from './agent.ts';
import {
  agentState,
  type CatalogNode,
  deleteNode,
  deleteService,
  hasService,
  readNode,
  servicesOn,
} from './catalog.ts';
import type { Consul } from './client.ts';
import { RECHECK, type Removal } from './items.ts';

export type Removed = {
  node: string;
  /** Empty if there was nothing of that name. An entry with no `service` is the node itself. */
  removed: { service?: string; by: 'agent' | 'catalog' }[];
  warnings: string[];
};

export async function remove(consul: Consul, removal: Removal): Promise<Removed> {
  const node = await readNode(consul, removal.node);
  const result: Removed = { node: node?.Node ?? removal.node, removed: [], warnings: [] };
  if (!node) return result;
  if ('all' in removal) {
    const isAlive = (await agentState(consul, node)) === 'alive';
    await removeNode(consul, node);
    const warnings = isAlive ? [`the agent of ${node.Node} is alive, so it will register the node again`] : [];
    return { ...result, removed: [{ by: 'catalog' }], warnings };
  }
  if (removal.token && !consul.settings.agents)
    result.warnings.push('the token was not used, as saltern:consul:agents is not set');
  const token = removal.token ?? (await consul.agentToken());
  for (const service of await idsOf(consul, node, removal.service)) {
    // Stored first, so that a fault half way still ends in a look at the catalog.
    await lookAgainLater(consul, node, service);
    const { asked, warning } = await consultAgent(consul, node, service, token);
    const byAgent = asked && !(await hasService(consul, node, service));
    if (!byAgent) await deleteService(consul, node, service);
    result.removed.push({ service, by: byAgent ? 'agent' : 'catalog' });
    if (warning) result.warnings.push(warning);
  }
  return result;
}

export async function removeNode(consul: Consul, node: CatalogNode): Promise<void> {
  await lookAgainLater(consul, node);
  if (!(await deleteNode(consul, node))) throw new Unavailable(`node ${node.Node} changed just before its removal`);
  // A live agent may be back already, under a new index. The later look deals with that.
  if ((await readNode(consul, node.Node))?.ModifyIndex === node.ModifyIndex) {
    throw new Unavailable(`Consul accepted the removal of node ${node.Node}, and still lists it`);
  }
}

async function idsOf(consul: Consul, node: CatalogNode, idOrName: string): Promise<string[]> {
  if (await hasService(consul, node, idOrName)) return [idOrName];
  return (await servicesOn(consul, node)).filter(({ Service }) => Service === idOrName).map(({ ID }) => ID);
}

/** With a token, asks the agent to drop the service. Whatever the agent says or fails to say, the catalog decides. */
async function consultAgent(
  consul: Consul,
  node: CatalogNode,
  id: string,
  token: string | undefined,
): Promise<{ asked: boolean; warning?: string }> {
  const { agents } = consul.settings;
  if (!agents) return { asked: false };
  try {
    const agent = await Agent.of(consul, node, agents);
    if (!agent || (await agent.lacks(id))) return { asked: false };
    const returns = 'and will put it back if the token that registered it is still valid';
    if (!token) return { asked: false, warning: `the agent of ${node.Node} still has ${id}, ${returns}` };
    await agent.confirmIdentity();
    await agent.deregister(id, token);
    return { asked: true };
  } catch (error) {
    return { asked: false, warning: `${node.Node} did not drop ${id} itself: ${messageOf(error)}` };
  }
}

async function lookAgainLater({ master, settings }: Consul, node: CatalogNode, service?: string): Promise<void> {
  const dueAt = master.now() + settings.verifyAfterSeconds * SECOND;
  const item = { node: node.Node, nodeId: node.ID, service, round: 0, dueAt, expiresAt: dueAt };
  await master.store.put(RECHECK, item);
  await prompt(master, RECHECK, item);
}
