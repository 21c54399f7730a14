/**
 * Consul's catalog. ACLs filter its lists in silence, so that a hidden entry looks like a missing one. A transaction's
 * `get` tells them apart: it fails for what is missing, and succeeds with no result for what is hidden.
 */
import * as z from 'zod';
import { Refusal } from '../errors.ts';
import { jsonOf } from '../outbound/http.ts';
import { bodyOf, type Consul, failureOf } from './client.ts';

const node = z.object({ ID: z.string(), Node: z.string(), Address: z.string(), ModifyIndex: z.number() });
const service = z.object({ ID: z.string(), Service: z.string() });

export type CatalogNode = z.infer<typeof node>;
export type CatalogService = z.infer<typeof service>;

/** `none` is a node that was registered from outside, and has no agent. */
export type AgentState = 'alive' | 'dead' | 'none';

const results = z.object({
  Results: z.array(z.object({ Node: node.optional(), Check: z.object({ Status: z.string() }).optional() })).nullish(),
});
const errors = z.object({ Errors: z.array(z.object({ What: z.string() })) });

type Results = NonNullable<z.infer<typeof results>['Results']>;

/** Gives `undefined` if the transaction is rolled back for the `expected` reason. */
async function transact(
  consul: Consul,
  operation: unknown,
  expected: RegExp,
  purpose: string,
): Promise<Results | undefined> {
  const answer = await consul.call({ method: 'PUT', path: 'txn', json: [operation] });
  if (answer.status !== 409) return bodyOf(answer, results, purpose).Results ?? [];
  const what = errors.safeParse(jsonOf(answer)).data?.Errors[0]?.What ?? answer.body;
  if (expected.test(what)) return undefined;
  throw failureOf({ status: answer.status, body: what }, purpose);
}

const MISSING = /doesn't exist$/;

export async function readNode(consul: Consul, name: string): Promise<CatalogNode | undefined> {
  const found = await transact(consul, { Node: { Verb: 'get', Node: { Node: name } } }, MISSING, `read node ${name}`);
  if (found && !found[0]?.Node)
    throw new Refusal(`Consul hides node ${name} from Saltern's token, which needs node:write`, 409);
  return found?.[0]?.Node;
}

/** True also of a service that Saltern's token may not see. */
export async function hasService(consul: Consul, { Node }: CatalogNode, ID: string): Promise<boolean> {
  const operation = { Service: { Verb: 'get', Node, Service: { ID } } };
  return (await transact(consul, operation, MISSING, `read ${ID} on ${Node}`)) !== undefined;
}

export async function agentState(consul: Consul, { Node }: CatalogNode): Promise<AgentState> {
  const operation = { Check: { Verb: 'get', Check: { Node, CheckID: 'serfHealth' } } };
  const found = await transact(consul, operation, MISSING, `read the health of ${Node}`);
  if (!found) return 'none';
  return found[0]?.Check?.Status === 'critical' ? 'dead' : 'alive';
}

/** Those that Saltern's token may see. */
export async function servicesOn(consul: Consul, { Node }: CatalogNode): Promise<CatalogService[]> {
  const answer = await consul.call({ method: 'GET', path: `catalog/node/${Node}` });
  const entry = z.object({ Services: z.record(z.string(), service).nullish() }).nullable();
  return Object.values(bodyOf(answer, entry, `list the services of ${Node}`)?.Services ?? {});
}

export async function listNodes(consul: Consul, filter?: string): Promise<CatalogNode[]> {
  const answer = await consul.call({ method: 'GET', path: 'catalog/nodes', query: { filter } });
  return bodyOf(answer, z.array(node), 'list its nodes');
}

/** Removes the service with its checks, and reads that it is gone. */
export async function deleteService(consul: Consul, from: CatalogNode, id: string): Promise<void> {
  // Consul takes an empty id to mean the whole node.
  if (!id) throw new Refusal('a service needs an id');
  const purpose = `remove ${id} from ${from.Node}`;
  const json = { Node: from.Node, ServiceID: id, Datacenter: consul.settings.datacenter };
  bodyOf(await consul.call({ method: 'PUT', path: 'catalog/deregister', json }), z.literal(true), purpose);
  if (await hasService(consul, from, id)) {
    throw new Refusal(`${id} was back on ${from.Node} at once: something keeps registering it`, 409);
  }
}

/** Removes the node with its services and checks, unless it has changed since it was read, as a successor changes it. */
export async function deleteNode(consul: Consul, { Node, ModifyIndex }: CatalogNode): Promise<boolean> {
  const operation = { Node: { Verb: 'delete-cas', Node: { Node, ModifyIndex } } };
  return (await transact(consul, operation, /index is stale$/, `remove node ${Node}`)) !== undefined;
}
