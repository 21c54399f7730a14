import * as z from 'zod';
import { fingerprint } from '../../salt/wire/rsa.ts';
import { resolveTarget, targetSchema } from '../jobs/targeting.ts';
import { oweRotation } from '../links/doorbell.ts';
import { listRelays } from '../links/link.ts';
import { randomId } from '../master.ts';
import { type Actions, action } from '../operator/action.ts';
import { inParallel } from '../parallel.ts';
import { currentConfig } from '../releases/current.ts';
import { describeRetirement } from '../retirement/task.ts';
import { changeKey, keysOf, matchIds } from './change.ts';
import { listMinions } from './fleet.ts';
import { findMasterKey } from './master-key.ts';
import { MAX_ID_BYTES, minions } from './minion.ts';
import { resalted } from './rotation.ts';

/** So that one call ends well inside API Gateway's time limit. */
const MAX_KEYS_PER_CALL = 500;

export const keyActions = {
  /** `match` is an id, or globs parted by commas. `retirement` says what removing an accepted key brings about. */
  'read/keys': action(z.object({ match: z.string().optional() }), async (master, { match }) => {
    const [fleet, own, config] = await Promise.all([listMinions(master), findMasterKey(master), currentConfig(master)]);
    return {
      keys: (match === undefined ? fleet : matchIds(fleet, match)).flatMap(keysOf),
      master: own && { pem: own.publicPem, finger: fingerprint(own.publicPem) },
      retirement: describeRetirement(config),
    };
  }),

  /** Accepting or rejecting a denied key puts it in the place of the id's present key. */
  'keys/change': action(
    z.object({
      act: z.enum(['accept', 'reject', 'delete']),
      keys: z.array(z.object({ id: z.string().min(1).max(MAX_ID_BYTES), finger: z.string() })).max(MAX_KEYS_PER_CALL),
    }),
    async (master, { act, keys }, caller) => {
      const done = await inParallel(keys, (key) => changeKey(master, act, key, { by: caller, operator: true }));
      return { changed: keys.filter((_, n) => done[n]) };
    },
  ),

  /** Rotates these minions' request keys and their links' publish keys. With no target: everything. */
  'keys/rotate': action(z.object({ target: targetSchema.optional() }), async (master, { target }, caller) => {
    const { ids } = await resolveTarget(
      master,
      await currentConfig(master),
      target ?? { expression: '*', type: 'glob' },
    );
    const rotated = await inParallel(ids, (id) =>
      master.store.update(minions, { id }, (minion) => minion && resalted(minion, randomId(master), master.now())),
    );
    const idle = target ? [] : (await listRelays(master)).map(({ id }) => id);
    const linkIds = new Set([...rotated.flatMap((stored) => stored?.item.links ?? []), ...idle]);
    await oweRotation(master, linkIds, 'now');
    master.log.info('keys rotated', { minions: ids.length, links: linkIds.size, by: caller });
    return { minions: ids, links: linkIds.size };
  }),
} satisfies Actions;
