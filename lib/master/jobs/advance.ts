/** What a target needs next: a pure function of its item, its job and the time. */
import { backoff, formatDuration, HOUR, MINUTE, SECOND } from '../time.ts';
import { crowdMs, type Job } from './job.ts';
import { type Advance, advanceQueued, type Facts } from './queueing.ts';
import { again, ended, isEnded, isFinal, type Target, withoutRetry } from './target.ts';

const PROBE_MS = 5 * SECOND;
const MAX_PROBE_GAP_MS = MINUTE;
const ANSWER_MS = 10 * SECOND;
/** Probes are counted, not seconds, so an outage of the master loses no job. */
const UNANSWERED_IF_SENT = 3;
const UNANSWERED_IF_RUNNING = 6;
/** A job that has just ended is missing too, while its minion tries for this long to deliver the return. */
const RETURN_MS = 28 * SECOND;
const QUEUED_RUN_MS = HOUR;

const MAX_KILLS = 20;
const KILLS_BEFORE_RETRY_IS_OFF = 6;
const FIRST_PAUSE_MS = 5 * SECOND;
const MAX_PAUSE_MS = 10 * MINUTE;

export function advance(target: Target, job: Job, facts: Facts): Advance {
  if (isEnded(target)) return advanceEnded(target, job, facts);
  const step = target.status === 'queued' ? advanceQueued(target, job, facts) : advanceSent(target, job, facts);
  return isEnded(step.target) ? advanceEnded(step.target, job, facts) : step;
}

function deadlineOf({ sentAt }: Target, { deadlineMs }: Job): number {
  return sentAt === undefined || deadlineMs === undefined ? Number.POSITIVE_INFINITY : sentAt + deadlineMs;
}

function advanceSent(target: Target, job: Job, { now, accepted }: Facts): Advance {
  const { sentAt = now, probed, silence, missing } = target;
  const end = (next: Target): Advance => ({ target: next, effects: [] });
  if (job.cancelled) return end(ended(target, 'cancelled', `cancelled by ${job.cancelled.by}`, now));
  const deadline = deadlineOf(target, job);
  if (now >= deadline)
    return end(ended(target, 'timed-out', `no return within ${formatDuration(job.deadlineMs ?? 0)}`, now));
  if (!accepted) return end(ended(target, 'lost', 'its key is no longer accepted', now));

  if (missing && missing.at - missing.since >= (job.mayQueue ? QUEUED_RUN_MS : RETURN_MS)) {
    const lost = ended(target, 'lost', 'the minion is up, but is not running the job and sent no return', now);
    return end(job.mayQueue ? lost : { ...lost, goneAt: now });
  }
  // A job that is known to run, and has a deadline, is left to that deadline.
  const patience =
    target.status === 'sent' ? UNANSWERED_IF_SENT : Number.isFinite(deadline) ? undefined : UNANSWERED_IF_RUNNING;
  if (probed && silence && patience !== undefined && silence.count >= patience) {
    const givenUpAt = probed.at + ANSWER_MS;
    if (now < givenUpAt) return { target, effects: [], dueAt: Math.min(deadline, givenUpAt) };
    return end(ended(target, 'lost', 'the minion does not answer, and may or may not have run the job', now));
  }

  const gapAfter = (probes: number): number => backoff(probes, PROBE_MS, MAX_PROBE_GAP_MS);
  const probeAt = (probed?.at ?? sentAt + crowdMs(job)) + gapAfter(probed?.count ?? 0);
  // SQS delays are whole seconds, so a probe that is all but due goes now.
  if (probeAt - now > SECOND) return { target, effects: [], dueAt: Math.min(deadline, probeAt) };
  const next = { ...target, probed: again(probed, now), silence: again(silence, silence?.at ?? now) };
  const lookAt = now + (next.silence.count === patience ? ANSWER_MS : gapAfter(next.probed.count));
  return { target: next, effects: ['find'], dueAt: Math.min(deadline, lookAt) };
}

function advanceEnded(before: Target, job: Job, { now, accepted }: Facts): Advance {
  let target = job.cancelled || !accepted ? withoutRetry(before) : before;
  const announce = target.status === 'timed-out' && !target.announced ? (['announce'] as const) : [];

  if (target.goneAt === undefined) {
    const { killed } = target;
    // A retry starts only when the last attempt is known to be gone.
    if (target.status === 'lost' || job.mayQueue || (killed?.count ?? 0) >= KILLS_BEFORE_RETRY_IS_OFF) {
      target = withoutRetry(target);
    }
    const firstKillAt = target.status === 'lost' && !job.cancelled ? deadlineOf(target, job) : now;
    const killAt = killed ? killed.at + backoff(killed.count - 1, PROBE_MS, 15 * MINUTE) : firstKillAt;
    if (!accepted || !Number.isFinite(killAt) || (killed?.count ?? 0) >= MAX_KILLS)
      return { target, effects: [...announce] };
    if (now < killAt) return { target, effects: [...announce], dueAt: killAt };
    const next = again(killed, now);
    const dueAt = now + backoff(next.count - 1, PROBE_MS, 15 * MINUTE);
    return { target: { ...target, killed: next }, effects: [...announce, 'kill'], dueAt };
  }

  if (isFinal(target)) return { target, effects: [...announce] };
  const retryAt = target.goneAt + backoff(target.attempt - 1, FIRST_PAUSE_MS, MAX_PAUSE_MS);
  if (now < retryAt || announce.length > 0) return { target, effects: [...announce], dueAt: retryAt };
  return { target, effects: ['retry'], dueAt: now };
}

/** The minion's answer to `find_job`. */
export function found(target: Target, isRunning: boolean, now: number): Target | undefined {
  if (target.status !== 'sent' && target.status !== 'running') return undefined;
  if (isRunning) return { ...target, status: 'running', silence: undefined, missing: undefined };
  return { ...target, silence: undefined, missing: { since: target.missing?.since ?? now, at: now } };
}

/** The minion's answer to `kill_job`: whether it killed the job or found none, the job is gone. */
export function killed(target: Target, now: number): Target | undefined {
  return target.killed && target.goneAt === undefined ? { ...target, goneAt: now } : undefined;
}
