import * as z from 'zod';
import type { Master } from '../master.ts';
import { type Actions, action } from '../operator/action.ts';
import { requireConsul } from './client.ts';
import { remove } from './removal.ts';
import { removalOf } from './request.ts';
import { lackingRights } from './rights.ts';
import { type Findings, scan } from './zombies.ts';

const page = z.object({ after: z.string().optional() });

/** `lacking` names rights without which the catalog may have hidden something. */
async function zombies(
  master: Master,
  options: { remove: boolean; after?: string },
): Promise<Findings & { next?: string; lacking: string[] }> {
  const consul = await requireConsul(master);
  return { ...(await scan(consul, options)), lacking: (await lackingRights(consul)) ?? [] };
}

export const consulActions = {
  'read/consul-zombies': action(page, (master, { after }) => zombies(master, { remove: false, after })),
  'run/consul-remove-zombies': action(page, (master, { after }) => zombies(master, { remove: true, after })),
  'run/consul-deregister': action(
    z.object({
      node: z.string(),
      service: z.string().optional(),
      all: z.boolean().optional(),
      token: z.string().optional(),
    }),
    async (master, input, caller) => {
      const removal = removalOf(input);
      const result = await remove(await requireConsul(master), removal);
      master.log.info('deregistered from Consul', { caller, node: input.node, service: input.service });
      return result;
    },
  ),
} satisfies Actions;
