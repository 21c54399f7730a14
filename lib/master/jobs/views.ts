/** Jobs as the operator API shows them. Salt's values are packed. */
import { attemptJid } from '../../salt/jid.ts';
import { dictOf, textOf } from '../../salt/value.ts';
import { pack } from '../../salt/wire/msgpack.ts';
import type { Master } from '../master.ts';
import { unstash } from '../store/stash.ts';
import type { Job } from './job.ts';
import { isFinal, type Status, type Target } from './target.ts';

export type JobView = Pick<
  Job,
  | 'jid'
  | 'fun'
  | 'target'
  | 'count'
  | 'user'
  | 'cause'
  | 'createdAt'
  | 'deadlineMs'
  | 'retries'
  | 'waitOnlineMs'
  | 'window'
  | 'maxErrors'
  | 'cancelled'
>;

export function viewJob(job: Job): JobView {
  const {
    jid,
    fun,
    target,
    count,
    user,
    cause,
    createdAt,
    deadlineMs,
    retries,
    waitOnlineMs,
    window,
    maxErrors,
    cancelled,
  } = job;
  return {
    jid,
    fun,
    target,
    count,
    user,
    cause,
    createdAt,
    deadlineMs,
    retries,
    waitOnlineMs,
    window,
    maxErrors,
    cancelled,
  };
}

export interface AttemptView {
  id: string;
  /** The jid that the minion knows this attempt by. */
  jid: string;
  attempt: number;
  status: Status;
  reason?: string | undefined;
  /** Its status stands, and no retry is to come. */
  final: boolean;
  /** How long the minion has left the master's probes unanswered. A terminal need not wait until it is called lost. */
  silentMs?: number | undefined;
  /** The minion answers, and says that it is not running the job. */
  missingMs?: number | undefined;
  sentAt?: number | undefined;
  endedAt?: number | undefined;
  result?:
    | { return: Uint8Array; retcode: number; success: boolean; late: boolean; out?: string | undefined }
    | undefined;
}

/** A minion that has no item yet is waiting for its turn. */
export function viewUnstarted(jid: string, id: string): AttemptView {
  return { id, jid, attempt: 1, status: 'queued', final: false };
}

/** In a finished job it has expired, or the request that began a minion's own run was cut short and never sent again. */
export function viewUnrecorded(jid: string, id: string): AttemptView {
  return { id, jid, attempt: 1, status: 'lost', reason: 'the master has no record of its result', final: true };
}

export async function viewAttempt(master: Master, target: Target): Promise<AttemptView> {
  const { id, attempt, status, reason, sentAt, endedAt, silence, missing, result } = target;
  const load = result && dictOf(await unstash(master, result.load));
  const since = (time: number | undefined) =>
    endedAt === undefined && time !== undefined ? Math.max(0, master.now() - time) : undefined;
  return {
    id,
    jid: attemptJid(target.jid, attempt),
    attempt,
    status,
    reason,
    final: isFinal(target),
    silentMs: since(silence?.at),
    missingMs: since(missing?.since),
    sentAt,
    endedAt,
    result: result && {
      return: pack(load?.get('return') ?? null),
      retcode: result.retcode,
      success: result.success,
      late: result.late,
      out: textOf(load?.get('out')),
    },
  };
}
