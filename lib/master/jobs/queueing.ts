/** The life of a target until it is sent. */
import type { Link } from '../links/link.ts';
import { backoff, formatDuration, MINUTE, SECOND } from '../time.ts';
import { crowdMs, type Job } from './job.ts';
import { again, ended, type Repeats, type Target, withoutRetry } from './target.ts';

/** What the page has to do once the target is stored. Each is asked for again until it has had its effect. */
export type Effect = 'mail' | 'call' | 'find' | 'kill' | 'announce' | 'retry';

export interface Advance {
  target: Target;
  effects: Effect[];
  /** When to look again. With none, this target needs nothing more. */
  dueAt?: number | undefined;
}

export interface Facts {
  now: number;
  accepted: boolean;
  route: string | undefined;
  /** When the link that the target was offered to last took jobs, or was made to wait for a rotation. */
  linkBusyAt: number | undefined;
}

/** Longer than a restarted relay waits for its subscribers. */
const OFFER_MS = 20 * SECOND;
/** Long enough for a dead worker's lease to end and a sweep to come, and not for a job to take anybody by surprise. */
const STALLED_OFFER_MS = 2 * MINUTE;
const BUSY_OFFER_MS = 10 * MINUTE;
const NUDGE_MS = 5 * SECOND;
const NUDGES_NEEDED = 3;

/** When mail or pings have had their chance. They are counted, so a worker that died or came late costs no job. */
function unheededAt(nudges: Repeats | undefined): number {
  if (!nudges || nudges.count < NUDGES_NEEDED) return Number.POSITIVE_INFINITY;
  return nudges.count === NUDGES_NEEDED ? nudges.at + NUDGE_MS : 0;
}

/** A link that is working through a backlog, or waiting for a rotation, is given more time. */
function offerEndsAt({ presentAt, queuedAt, mailed, called }: Target, job: Job, linkBusyAt = 0): number {
  const offeredAt = presentAt ?? queuedAt;
  const triedAt = Math.min(unheededAt(mailed), unheededAt(called), offeredAt + STALLED_OFFER_MS);
  const quietAt = Math.max(offeredAt, linkBusyAt) + OFFER_MS + crowdMs(job);
  return Math.min(Math.max(quietAt, triedAt), offeredAt + BUSY_OFFER_MS);
}

/** What becomes of a queued target that must not be sent now. Both its page and a claim ask this. */
function lapsed(target: Target, job: Job, { now, accepted, linkBusyAt }: Omit<Facts, 'route'>): Target | undefined {
  if (job.cancelled) return withoutRetry(ended(target, 'cancelled', `cancelled by ${job.cancelled.by}`, now));
  if (!accepted) return withoutRetry(ended(target, 'undelivered', 'its key is no longer accepted', now));
  const isOver = now >= offerEndsAt(target, job, linkBusyAt);
  if (job.waitOnlineMs === undefined) {
    const reason = target.link ? 'its link is down, or has no minion connected' : 'it has not connected yet';
    return isOver ? ended(target, 'undelivered', reason, now) : undefined;
  }
  if (now >= target.queuedAt + job.waitOnlineMs) {
    return withoutRetry(
      ended(target, 'undelivered', `it did not come online within ${formatDuration(job.waitOnlineMs)}`, now),
    );
  }
  const forgotten = { presentAt: undefined, link: undefined, mailed: undefined, called: undefined };
  return target.presentAt !== undefined && isOver ? { ...target, ...forgotten } : undefined;
}

function nextAt(repeats: Repeats | undefined, first: number): number {
  return repeats ? repeats.at + backoff(repeats.count - 1, NUDGE_MS, 5 * MINUTE) : first;
}

export function advanceQueued(before: Target, job: Job, facts: Facts): Advance {
  const { now, route } = facts;
  let target = lapsed(before, job, facts) ?? before;
  const effects: Effect[] = [];
  if (target.status !== 'queued') return { target, effects };

  const isReady = route !== undefined && (job.waitOnlineMs === undefined || target.presentAt !== undefined);
  const patienceMs = NUDGE_MS + crowdMs(job);
  const mailAt = target.mailed?.count === 1 ? target.mailed.at + patienceMs : nextAt(target.mailed, now);
  if (isReady && (target.link !== route || now >= mailAt)) {
    target = { ...target, link: route, mailed: again(target.mailed, now) };
    effects.push('mail');
  }
  // Mail that lies unclaimed may mean that the minion has moved to another link.
  const firstCallAt = isReady ? Math.max(target.presentAt ?? target.queuedAt, facts.linkBusyAt ?? 0) + patienceMs : now;
  if (now >= Math.max(firstCallAt, nextAt(target.called, now))) {
    target = { ...target, called: again(target.called, now) };
    effects.push('call');
  }

  const times = [Math.max(firstCallAt, nextAt(target.called, now))];
  if (job.waitOnlineMs !== undefined) times.push(target.queuedAt + job.waitOnlineMs);
  if (isReady || job.waitOnlineMs === undefined) times.push(offerEndsAt(target, job, facts.linkBusyAt));
  // Nobody tells the page of a claim, so it looks in time for the first probe and the deadline.
  if (isReady) times.push(now + Math.min(patienceMs, job.deadlineMs ?? patienceMs));
  return { target, effects, dueAt: Math.min(...times) };
}

export function isClaimable(target: Target, link: string, claimId: string): boolean {
  return (
    target.link === link && (target.status === 'queued' || (target.status === 'sent' && target.claimId === claimId))
  );
}

/** The one way to `sent`, and there is no way back from it: that is why a job runs at most once. */
export function claimed(
  target: Target,
  job: Job,
  { link, claimId, accepted, now }: { link: Link; claimId: string; accepted: boolean; now: number },
): Target | undefined {
  if (target.status !== 'queued' || target.link !== link.id) return undefined;
  return (
    lapsed(target, job, { now, accepted, linkBusyAt: link.busyAt }) ?? {
      ...target,
      status: 'sent',
      claimId,
      sentAt: now,
    }
  );
}
