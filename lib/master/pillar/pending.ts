/** A request that waits for a source. The link reposts it, while delayed messages carry the work on. */
import { dictOf } from '../../salt/value.ts';
import { minions } from '../keys/minion.ts';
import type { Master } from '../master.ts';
import { currentConfig } from '../releases/current.ts';
import { defineKind, type Item } from '../store/kind.ts';
import { type Stash, stash, unstash } from '../store/stash.ts';
import { backoff, SECOND } from '../time.ts';
import type { Task } from '../work/task.ts';
import { type Attempt, attemptPillar, requestOf } from './attempt.ts';
import { conclude } from './conclude.ts';
import { SourceUnavailable } from './errors.ts';

export interface Pending extends Item {
  id: string;
  /** The minion's incarnation and the request's nonce. */
  ticket: string;
  load: Stash;
  giveUpAt: number;
  expiresAt: number;
  tries: number;
  /** Why the latest try failed. */
  cause: string;
  answer?: Stash;
}

export const PENDING = defineKind<Pending, 'id' | 'ticket'>(
  'pillar-request',
  ({ id, ticket }) => [id, ticket],
  'retries',
);

/** When to try again, or nothing if this attempt is the last. The last try falls on `giveUpAt` itself. */
export function nextTry(
  attempt: Attempt,
  { tries, giveUpAt }: Pick<Pending, 'tries' | 'giveUpAt'>,
  world: Pick<Master, 'now' | 'random'>,
): Pick<Pending, 'dueAt' | 'tries' | 'cause'> | undefined {
  if (!('outage' in attempt) || !(attempt.outage instanceof SourceUnavailable)) return undefined;
  const now = world.now();
  const earliest = now + (attempt.outage.retryAfterMs ?? 0);
  if (earliest >= giveUpAt) return undefined;
  const pause = backoff(tries, SECOND, 5 * SECOND) * (0.5 + world.random() / 2);
  return {
    dueAt: Math.min(giveUpAt, Math.max(earliest, now + pause)),
    tries: tries + 1,
    cause: attempt.outage.message,
  };
}

export const pendingTask: Task<Pending, Pick<Pending, 'id' | 'ticket'>> = {
  kind: PENDING,
  describe: ({ id }) => `a pillar request of ${id}`,

  async step(master, item) {
    if (master.now() >= item.expiresAt) return 'remove';
    // Its retirement has dropped its grains and pillar, and an answer would store them again.
    if ((await master.store.get(minions, item))?.item.state !== 'accepted') return 'remove';
    const request = requestOf(item.id, dictOf(await unstash(master, item.load)));
    const attempt = await attemptPillar(master, request);
    const next = nextTry(attempt, item, master);
    if (next) return next;
    const answer = await conclude(master, await currentConfig(master), request, attempt);
    return { answer: await stash(master, answer, item.expiresAt) };
  },
};
