import type { TargetType } from '../../salt/targeting/index.ts';
import { defineKind, type Item, shardOf } from '../store/kind.ts';
import type { Stash } from '../store/stash.ts';
import { MINUTE } from '../time.ts';

/** The event that set a job off, and the reaction that answered it. */
export interface Cause {
  tag: string;
  reaction: string;
}

export interface Job extends Item {
  jid: string;
  fun: string;
  arg: Stash;
  argBytes: number;
  target: { expression: string | string[]; type: TargetType };
  /** The minions that the target resolved to, in the order in which they start. */
  ids: Stash;
  count: number;
  user: string;
  cause?: Cause | undefined;
  /** How many reactions led to it. */
  depth: number;
  /** Tells a repeat of the request that made it from another request that drew the same jid. */
  origin?: string | undefined;
  /** The minion that published it through `peer`. */
  peer?: string | undefined;
  createdAt: number;
  keepMs: number;
  deadlineMs?: number | undefined;
  retries: number;
  waitOnlineMs?: number | undefined;
  /** How many minions run it at a time. */
  window?: number | undefined;
  maxErrors?: number | undefined;
  /** A state run with `queue=True` is invisible to `find_job` while it waits, so its absence proves nothing. */
  mayQueue: boolean;
  /** When the minion began the first attempt by itself, at start-up. */
  bootedAt?: number | undefined;
  cancelled?: { by: string; at: number } | undefined;
  finishedPages: number[];
}

export const jobs = defineKind<Job, 'jid'>('job', ({ jid }) => [shardOf(jid), jid], 'reactor');

/** One item watches over up to this many targets, so a large job needs few timers and no counter. */
const PAGE_SIZE = 250;

/** A rolling run has one page, since one writer has to own its window. */
export function pageCount(job: Job): number {
  return job.window === undefined ? Math.ceil(job.count / PAGE_SIZE) : 1;
}

const CROWD_MS_PER_TARGET = 5;
const MAX_CROWD_MS = 5 * MINUTE;

/**
 * A large job's mail and returns queue behind each other. The master waits this much longer before it reads anything
 * into silence, since asking again would only lengthen the queue.
 */
export function crowdMs({ window, count }: Job): number {
  return Math.min(MAX_CROWD_MS, Math.max(0, Math.min(window ?? count, count) - PAGE_SIZE) * CROWD_MS_PER_TARGET);
}

export function pageBounds(job: Job, number: number): { next: number; end: number } {
  if (job.window !== undefined) return { next: 0, end: job.count };
  return { next: number * PAGE_SIZE, end: Math.min(job.count, (number + 1) * PAGE_SIZE) };
}

/** Its members are positions in the job's `ids`. */
export interface Page extends Item {
  jid: string;
  number: number;
  /** Those from `next` up to `end` have not started. */
  next: number;
  end: number;
  /** Started, and without a final status. */
  active: number[];
  /** With a final status, but still to be killed or announced. */
  lingering: number[];
  errors: number;
}

export const pages = defineKind<Page, 'jid' | 'number'>(
  'page',
  ({ jid, number }) => [`${jid}#${number}`, 'page'],
  'reactor',
);
