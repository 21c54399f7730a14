/** A zombie is a service that the catalog lists and that its node's agent, alive and asked by id, says it does not have. */
import { Refusal } from '../errors.ts';
import { fireEvent } from '../events/fire.ts';
import { messageOf } from '../master.ts';
import { chunks, inParallel } from '../parallel.ts';
import { SECOND } from '../time.ts';
import { Agent } from './agent.ts';
import { type CatalogNode, type CatalogService, deleteService, listNodes, servicesOn } from './catalog.ts';
import type { Consul } from './client.ts';

export type Zombie = { node: string; service: string; name: string; removed: boolean; error?: string };

export interface Findings {
  zombies: Zombie[];
  /** Nodes about which nothing could be proved. */
  unchecked: { node: string; reason: string }[];
}

/** Well inside a worker's lease and a request's time. */
const PAGE_MS = 8 * SECOND;
const BATCH = 16;

/** The leader puts this service on each server; no agent has it. */
const SERVER_SERVICE = 'consul';

async function zombiesOn(consul: Consul, node: CatalogNode, agents: string, only?: string): Promise<CatalogService[]> {
  // The catalog comes first, so that a service which is registered meanwhile is not under suspicion.
  const listed = (await servicesOn(consul, node)).filter(({ ID }) => ID !== SERVER_SERVICE && ID === (only ?? ID));
  const agent = listed.length > 0 && (await Agent.of(consul, node, agents));
  if (!agent) return [];
  const running = new Set(await agent.serviceIds());
  const suspects = listed.filter(({ ID }) => !running.has(ID));
  if (suspects.length > 0) await agent.confirmIdentity();
  const proved = await inParallel(suspects, (service) => agent.lacks(service.ID));
  return suspects.filter((_, index) => proved[index]);
}

/** Never throws, so that one node's trouble holds up no other. `only` limits it to one service id. */
export async function examine(
  consul: Consul,
  node: CatalogNode,
  options: { remove: boolean; only?: string },
): Promise<Findings> {
  const { agents } = consul.settings;
  try {
    const found = agents ? await zombiesOn(consul, node, agents, options.only) : [];
    const zombies = await inParallel(found, ({ ID, Service }) => {
      const zombie = { node: node.Node, service: ID, name: Service, removed: false };
      return options.remove ? bury(consul, node, zombie) : Promise.resolve(zombie);
    });
    return { zombies, unchecked: [] };
  } catch (error) {
    return { zombies: [], unchecked: [{ node: node.Node, reason: messageOf(error) }] };
  }
}

async function bury(consul: Consul, node: CatalogNode, zombie: Zombie): Promise<Zombie> {
  try {
    await deleteService(consul, node, zombie.service);
  } catch (error) {
    return { ...zombie, error: messageOf(error) };
  }
  const data = { node: zombie.node, service: zombie.service };
  consul.master.log.info('removed a Consul zombie', data);
  await fireEvent(consul.master, { tag: 'saltern/consul/zombie', data });
  return { ...zombie, removed: true };
}

/** Examines the nodes whose names come after `after`, for as long as one page may take. `next` continues it. */
export async function scan(
  consul: Consul,
  options: { remove: boolean; after?: string },
): Promise<Findings & { next?: string }> {
  const { master, settings } = consul;
  if (!settings.agents)
    throw new Refusal("finding zombies needs saltern:consul:agents, such as 'https://{address}:8501'");
  const deadline = master.now() + PAGE_MS;
  const nodes = (await listNodes(consul)).filter(({ Node }) => Node > (options.after ?? ''));
  nodes.sort((a, b) => (a.Node < b.Node ? -1 : 1));
  const page: Findings = { zombies: [], unchecked: [] };
  for (const batch of chunks(nodes, BATCH)) {
    for (const { zombies, unchecked } of await inParallel(batch, (node) => examine(consul, node, options))) {
      page.zombies.push(...zombies);
      page.unchecked.push(...unchecked);
    }
    if (master.now() > deadline && batch.at(-1) !== nodes.at(-1)) return { ...page, next: batch.at(-1)?.Node };
  }
  return page;
}
