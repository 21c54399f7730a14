import * as z from 'zod';
import { acceptedIds } from '../keys/fleet.ts';
import type { Master } from '../master.ts';
import type { Check } from '../operator/action.ts';
import { check } from '../outbound/check.ts';
import { bodyOf, openConsul } from './client.ts';
import { lackingRights } from './rights.ts';

export async function checkConsul(master: Master): Promise<Check[]> {
  const consul = await openConsul(master);
  if (!consul) return [];
  const { url } = consul.settings;
  const reached = await check('consul', async () => {
    const leader = bodyOf(await consul.call({ method: 'GET', path: 'status/leader' }), z.string(), 'name its leader');
    if (!leader) throw new Error(`${url} has no leader`);
    return `${url} answers, and has a leader`;
  });
  if (!reached.ok) return [reached];
  const rights = await check('consul rights', async () => {
    // A real name, since the token's node prefix may be narrowed to the fleet's.
    const [minion] = await acceptedIds(master);
    const lacking = await lackingRights(consul, minion);
    if (lacking?.length) throw new Error(`Saltern's token lacks ${lacking.join(' and ')}`);
    return lacking ? "Saltern's token has node:write and service:read" : 'this Consul does not say what a token may do';
  });
  return [reached, rights];
}
