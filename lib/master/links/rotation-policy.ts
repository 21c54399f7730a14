/** When a link's publish key changes. A minion drops a job whose key is no longer current, so timing is everything. */
import { isRotationDue } from '../keys/schedule.ts';
import { HOUR, MINUTE, SECOND } from '../time.ts';
import type { Link, Urgency } from './link.ts';

/** For a publish to reach its minions. */
const ARRIVAL_MS = 2 * SECOND;
/** For every subscriber to sign in after the first publish under a new key. */
const SIGN_IN_MS = 6 * SECOND;
const SIGN_IN_MS_PER_SUBSCRIBER = 25;

const MIN_GAP_MS = 10 * MINUTE;
const QUIET_MS = MINUTE;
/** A link that is never quiet rotates all the same after this long. */
const PATIENCE_MS = HOUR;

const RANK: Record<Urgency, number> = { routine: 0, urgent: 1, now: 2 };

/** Debts merge, so many deletions share one rotation. */
export function owe(link: Link, urgency: Urgency, now: number): Link {
  if (link.owed && RANK[link.owed.urgency] >= RANK[urgency]) return link;
  return { ...link, owed: { urgency, since: link.owed?.since ?? now } };
}

export function rotated(link: Link, salt: string, now: number): Link {
  return { ...link, salt, keyAt: now, owed: undefined, firstPublishAt: undefined, lastJobAt: undefined };
}

/** When the jobs published so far have had time to arrive. */
function safeAt({ lastJobAt, firstPublishAt = 0, subscribers }: Link): number {
  if (lastJobAt === undefined) return 0;
  return Math.max(lastJobAt + ARRIVAL_MS, firstPublishAt + SIGN_IN_MS + subscribers * SIGN_IN_MS_PER_SUBSCRIBER);
}

/** `holdUntil`: publish no job before then, and claim again then. */
export type RotationVerdict = 'keep' | 'rotate' | { holdUntil: number };

export function decideRotation(
  link: Link,
  waiting: { jobs: boolean; errands: boolean },
  publishSessionMs: number,
  now: number,
): RotationVerdict {
  const scheduled = isRotationDue(link.id, link.keyAt, publishSessionMs, now);
  const owed = link.owed ?? (scheduled ? { urgency: 'routine', since: link.keyAt + publishSessionMs } : undefined);
  if (!owed) return 'keep';

  const pressing = owed.urgency === 'urgent' || now - owed.since >= PATIENCE_MS;
  if (owed.urgency === 'now' || (pressing && waiting.jobs)) {
    return safeAt(link) <= now ? 'rotate' : { holdUntil: safeAt(link) };
  }
  // A probe would make the whole site sign in for one silent minion's sake.
  if (waiting.errands && !waiting.jobs) return 'keep';
  const gap = Math.min(MIN_GAP_MS, publishSessionMs / 2 || MIN_GAP_MS);
  const quiet = now - (link.lastJobAt ?? 0) >= Math.min(QUIET_MS, gap) && safeAt(link) <= now;
  return quiet && now - link.keyAt >= gap ? 'rotate' : 'keep';
}
