import { setTimeout as sleep } from 'node:timers/promises';
import type { PatientReader } from '../patience.ts';
import { type Result, readResults } from './results.ts';

/** Salt's `gather_job_timeout`: how long a minion has to say that it is still at work. */
const ANSWER_MS = 10_000;
const SHORTEST_PAUSE_MS = 20;
const LONGEST_PAUSE_MS = 2000;

export interface Following {
  readonly jid: string;
  readonly minions: readonly string[];
  /** After this long, a minion that does not answer is left to the master. With none, each is followed to its end. */
  readonly timeoutMs?: number;
  /** A rolling run starts its minions in order. */
  readonly rolling?: boolean;
}

export function isSettled({ final, silentMs = 0 }: Result, waitedMs: number, timeoutMs = Infinity): boolean {
  return final || (waitedMs >= timeoutMs && silentMs >= ANSWER_MS);
}

/** A fortieth of the time so far, which is the most that polling adds to a job; longer while each look reads much. */
export function pauseMs(waitedMs: number, pending: number): number {
  return Math.min(LONGEST_PAUSE_MS, Math.max(SHORTEST_PAUSE_MS, waitedMs / 40, pending));
}

/** Each look at the job: what it saw, until every minion has been `settled` once. */
export async function* follow(
  read: PatientReader,
  { jid, minions, timeoutMs, rolling }: Following,
): AsyncGenerator<{ settled: Result[]; waiting: Result[] }> {
  const startedAt = Date.now();
  const pending = new Set(minions);
  while (pending.size > 0) {
    await sleep(pauseMs(Date.now() - startedAt, pending.size));
    for await (const results of readResults(read, jid, [...pending])) {
      const settled = results.filter((result) => isSettled(result, Date.now() - startedAt, timeoutMs));
      for (const { id } of settled) pending.delete(id);
      yield { settled, waiting: results.filter(({ id }) => pending.has(id)) };
      if (rolling && results.at(-1)?.status === 'queued') break;
    }
  }
}
