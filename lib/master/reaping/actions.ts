import * as z from 'zod';
import { textOf } from '../../salt/value.ts';
import { Refusal } from '../errors.ts';
import { changeMinion, matchIds } from '../keys/change.ts';
import { listMinions } from '../keys/fleet.ts';
import type { Minion } from '../keys/minion.ts';
import { nextRotationAt } from '../keys/schedule.ts';
import { listRelays, readLinks } from '../links/link.ts';
import type { Master } from '../master.ts';
import { readMinionData } from '../minion-data/minion-data.ts';
import { type Actions, action } from '../operator/action.ts';
import { inParallel } from '../parallel.ts';
import { currentConfig } from '../releases/current.ts';
import { asReported, judge } from './policy.ts';
import { circumstancesOf, currentWatch, reapNow } from './reaper.ts';

const MINIONS_PER_CALL = 1000;

async function matching(
  master: Master,
  match: string | undefined,
  states: readonly Minion['state'][],
): Promise<Minion[]> {
  const fleet = (await listMinions(master)).filter(({ state }) => states.includes(state));
  return match === undefined ? fleet : matchIds(fleet, match);
}

export const reapingActions = {
  /** Accepted minions and tombstones, by id. If there is a `next`, pass it as `after` for more. */
  'read/minions': action(
    z.object({ match: z.string().optional(), after: z.string().default('') }),
    async (master, { match, after }) => {
      const { reaping, keys } = await currentConfig(master);
      const rest = (await matching(master, match, ['accepted', 'reaped'])).filter(({ id }) => id > after);
      const page = rest.slice(0, MINIONS_PER_CALL);
      const [routes, data] = await Promise.all([
        readLinks(
          master,
          page.flatMap(({ route }) => route ?? []),
        ),
        readMinionData(
          master,
          page.map(({ id }) => id),
        ),
      ]);
      const circumstances =
        reaping && circumstancesOf(master, reaping, await currentWatch(master, reaping), await listRelays(master));
      const paused = circumstances?.watch.paused;
      const fate = (minion: Minion): { action: 'keep' | 'probe' | 'remove'; reason: string } => {
        if (minion.state === 'reaped')
          return { action: 'keep', reason: 'reaped; its key is let in again if it comes back' };
        if (!circumstances)
          return { action: 'keep', reason: minion.held ? `held by ${minion.held.by}` : 'reaping is off' };
        return asReported(judge(minion, circumstances), paused);
      };
      return {
        minions: page.map((minion, n) => {
          const link = routes.get(minion.route ?? '');
          return {
            id: minion.id,
            state: minion.state as 'accepted' | 'reaped',
            since: minion.since,
            acceptedBy: minion.decided?.by,
            seenAt: minion.seenAt,
            link: link && { id: link.id, kind: link.kind, name: link.name, token: link.token },
            version: textOf(data[n]?.grains.get('saltversion'))?.slice(0, 40),
            nextRotationAt:
              minion.state === 'accepted' ? nextRotationAt(minion.id, minion.saltAt, keys.publishSessionMs) : undefined,
            held: minion.held,
            reaping: fate(minion),
          };
        }),
        next: rest.length > page.length ? page.at(-1)?.id : undefined,
        paused,
        now: master.now(),
      };
    },
  ),

  /** `match` is an id, or globs parted by commas. */
  'keys/hold': action(z.object({ match: z.string(), held: z.boolean() }), async (master, { match, held }, by) => {
    const ids = (await matching(master, match, ['accepted'])).map(({ id }) => id);
    if (ids.length === 0) throw new Refusal(`no accepted minion matches ${match}`, 409);
    // Probes from before a hold say nothing of the minion after it.
    await inParallel(ids, (id) =>
      changeMinion(master, id, (minion, { now }) => ({
        ...minion,
        held: held ? { by, at: now } : undefined,
        probes: [],
        questionedAt: undefined,
      })),
    );
    master.log.info(held ? 'minions held' : 'minions released', { minions: ids.length, by });
    return { minions: ids };
  }),

  'keys/reap': action(
    z.object({ dryRun: z.boolean().default(false), confirm: z.boolean().default(false) }),
    async (master, options, by) => {
      const { reaping } = await currentConfig(master);
      if (!reaping)
        throw new Refusal('reaping is off; set saltern.reaping.after in the master config, and push it', 409);
      if (options.confirm && !options.dryRun) master.log.info('reaping confirmed', { by });
      return reapNow(master, reaping, options);
    },
  ),
} satisfies Actions;
