import { defineKind, type Item, shardOf } from '../store/kind.ts';
import type { Stash } from '../store/stash.ts';
import { DAY } from '../time.ts';
import type { Job } from './job.ts';

export type FinalStatus = 'returned' | 'timed-out' | 'undelivered' | 'lost' | 'skipped' | 'cancelled';
export type Status = 'queued' | 'sent' | 'running' | FinalStatus;

export interface Result {
  /** The minion's whole `_return`, which is also the data of its event. */
  load: Stash;
  at: number;
  retcode: number;
  success: boolean;
  /** It came after the target had been given another status, which stands. */
  late: boolean;
}

/** One attempt at one job on one minion. */
export interface Target extends Item {
  jid: string;
  id: string;
  /** Set on the copy that is kept of an attempt when the next one takes its place. */
  earlier?: number | undefined;
  attempt: number;
  retriesLeft: number;
  /** The page to wake when this target ends, if another is waiting for that. */
  page: number;
  wakes: boolean;
  depth: number;
  keepMs: number;
  status: Status;
  reason?: string | undefined;

  queuedAt: number;
  /** When the minion showed that it is there, for a job that waits for that. */
  presentAt?: number | undefined;
  link?: string | undefined;
  mailed?: Repeats | undefined;
  called?: Repeats | undefined;

  claimId?: string | undefined;
  sentAt?: number | undefined;
  probed?: Repeats | undefined;
  /** Probes since the last answer, and when the first of them went out. */
  silence?: Repeats | undefined;
  /** The first and the latest time in a row that the minion said it is not running the job. */
  missing?: { since: number; at: number } | undefined;

  endedAt?: number | undefined;
  result?: Result | undefined;
  announced?: boolean | undefined;
  killed?: Repeats | undefined;
  /** From when this attempt is known not to be running. */
  goneAt?: number | undefined;
}

export interface Repeats {
  count: number;
  at: number;
}

export function again(repeats: Repeats | undefined, at: number): Repeats {
  return { count: (repeats?.count ?? 0) + 1, at };
}

/** A minion id holds no `/`. */
export const targets = defineKind<Target, 'jid' | 'id' | 'earlier'>('target', ({ jid, id, earlier }) => [
  `${jid}#${shardOf(id)}`,
  earlier === undefined ? id : `${id}/${earlier}`,
]);

/** A target outlives its job's record by this much, as a job is kept from the end of its last target. */
export const TARGET_SLACK_MS = 2 * DAY;

export function isEnded({ status }: Target): boolean {
  return status !== 'queued' && status !== 'sent' && status !== 'running';
}

export function hasFailed({ result }: Target): boolean {
  return result?.retcode !== 0 || !result.success;
}

/** Ended, and with no retry to come. */
export function isFinal(target: Target): boolean {
  return isEnded(target) && (target.retriesLeft === 0 || !hasFailed(target));
}

export function newTarget(job: Job, id: string, page: number, attempt: number, now: number): Target {
  const { jid, depth } = job;
  // The job ends with its last target, for which it may wait this much longer.
  const keepMs = job.keepMs + (job.waitOnlineMs ?? 0);
  const retriesLeft = job.retries + 1 - attempt;
  const wakes = job.window !== undefined || retriesLeft > 0;
  return { jid, id, attempt, retriesLeft, page, wakes, depth, keepMs, status: 'queued', queuedAt: now };
}

export function ended(target: Target, status: FinalStatus, reason: string | undefined, now: number): Target {
  const neverSent = target.sentAt === undefined && { goneAt: now };
  return { ...target, ...neverSent, status, reason, endedAt: now, expiresAt: now + target.keepMs + TARGET_SLACK_MS };
}

export function withoutRetry(target: Target): Target {
  return target.retriesLeft === 0 ? target : { ...target, retriesLeft: 0 };
}
