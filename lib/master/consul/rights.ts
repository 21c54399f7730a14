import * as z from 'zod';
import { jsonOf } from '../outbound/http.ts';
import { type Consul, failureOf } from './client.ts';
import { nodeNameOf } from './policy.ts';

const verdicts = z.array(z.object({ Resource: z.string(), Access: z.string(), Allow: z.boolean() }));

/**
 * The rights that Saltern's token lacks, tried on one node and one service, or `undefined` if Consul will not say. The endpoint is
 * Consul's internal one, so its word goes to people and never into a decision.
 */
export async function lackingRights(consul: Consul, minion = 'any-minion'): Promise<string[] | undefined> {
  const json = [
    { Resource: 'node', Segment: nodeNameOf(consul.settings, minion), Access: 'write' },
    { Resource: 'service', Segment: 'any-service', Access: 'read' },
  ];
  const answer = await consul.call({ method: 'POST', path: 'internal/acl/authorize', json });
  if (answer.status === 403) throw failureOf(answer, "accept Saltern's token");
  if (answer.body.includes('ACL support disabled')) return [];
  return verdicts
    .safeParse(jsonOf(answer))
    .data?.filter(({ Allow }) => !Allow)
    .map(({ Resource, Access }) => `${Resource}:${Access}`);
}
