import * as z from 'zod';
import { linkKind } from '../../link/protocol.ts';
import { type Actions, action } from '../operator/action.ts';
import { groupBy } from '../parallel.ts';
import { listLinks } from './link.ts';
import { createToken, revokeToken, tokenState, tokens } from './tokens.ts';

const name = z.string().regex(/^[\w-]{1,64}$/, "a token's name is 1 to 64 letters, digits, dashes and underscores");

const DEFAULT_MAX_LINKS = { relay: 100, connector: 100_000 } as const;
const DEFAULT_MAX_PENDING = 5000;

export const tokenActions = {
  'keys/token-create': action(
    z.object({
      name,
      kind: linkKind,
      // Each use is listed in the token's item.
      uses: z.int().min(1).max(5000).optional(),
      expiresInMs: z.number().positive().optional(),
      maxLinks: z.int().min(1).optional(),
      maxPending: z.int().min(0).optional(),
    }),
    async (master, { expiresInMs, maxLinks, maxPending, ...terms }, caller) => ({
      token: await createToken(master, {
        ...terms,
        createdBy: caller,
        validUntil: expiresInMs && master.now() + expiresInMs,
        maxLinks: maxLinks ?? DEFAULT_MAX_LINKS[terms.kind],
        maxPending: maxPending ?? DEFAULT_MAX_PENDING,
      }),
    }),
  ),

  'keys/token-revoke': action(z.object({ name, links: z.boolean().default(false) }), async (master, input) => ({
    cut: await revokeToken(master, input.name, input.links),
  })),

  'read/tokens': action(z.object({}), async (master) => {
    const [stored, all] = await Promise.all([master.store.query(tokens, 0), listLinks(master)]);
    const byToken = groupBy(all, (link) => link.token);
    return {
      tokens: stored.map(({ item }) => ({
        name: item.name,
        kind: item.kind,
        state: tokenState(item, master.now()),
        createdAt: item.createdAt,
        createdBy: item.createdBy,
        validUntil: item.validUntil,
        usesLeft: item.uses === undefined ? undefined : item.uses - item.usedBy.length,
        links: byToken.get(item.name)?.length ?? 0,
        maxLinks: item.maxLinks,
        maxPending: item.maxPending,
      })),
    };
  }),
} satisfies Actions;
