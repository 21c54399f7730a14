/** What the terminal shows while a job runs. */
import { formatDuration } from '../../master/time.ts';
import { EXIT } from '../errors.ts';
import type { PatientReader } from '../patience.ts';
import { note, progress, warn } from '../terminal.ts';
import { count, someOf } from '../words.ts';
import { type Following, follow } from './follow.ts';
import { type Outcome, type ReturnOptions, returnPrinter } from './printer.ts';
import { hasSucceeded, type Result } from './results.ts';

/** A quick job shows no progress at all. */
const QUIET_MS = 1000;

export interface WatchOptions extends ReturnOptions {
  readonly summary?: boolean;
}

class Tally {
  succeeded = 0;
  readonly failed: string[] = [];
  readonly absent: string[] = [];

  constructor(readonly total: number) {}

  add(outcome: Outcome): void {
    if (hasSucceeded(outcome)) this.succeeded++;
    else (outcome.status === 'returned' ? this.failed : this.absent).push(outcome.id);
  }

  get done(): number {
    return this.succeeded + this.failed.length + this.absent.length;
  }

  summary(): string {
    const lines = [`${this.succeeded} of ${count(this.total, 'minion')} succeeded.`];
    if (this.failed.length > 0) lines.push(`${this.failed.length} failed: ${someOf(this.failed.sort())}`);
    if (this.absent.length > 0) lines.push(`${this.absent.length} did not return: ${someOf(this.absent.sort())}`);
    return lines.join('\n');
  }
}

/** Tells of each failed attempt that will be retried, once. */
function retryReporter(): (result: Result) => void {
  const told = new Set<string>();
  return (latest) => {
    const isOver = latest.endedAt !== undefined && !latest.final;
    for (const { id, jid, attempt, status, reason, result } of isOver ? [...latest.earlier, latest] : latest.earlier) {
      if (told.has(`${jid} ${id}`)) continue;
      told.add(`${jid} ${id}`);
      const why = status === 'returned' ? `retcode ${result?.retcode}` : `${status}, ${reason}`;
      note(`${id}: attempt ${attempt} failed (${why}); retrying`);
    }
  };
}

/** Prints a job's returns until it ends, and sets the exit status. `unknown` ids were named, but have no accepted key. */
export async function watchJob(
  read: PatientReader,
  job: Following,
  options: WatchOptions,
  unknown: readonly string[] = [],
): Promise<void> {
  const startedAt = Date.now();
  const printer = await returnPrinter(options);
  const tally = new Tally(job.minions.length + unknown.length);
  const reportRetries = retryReporter();
  const take = (outcome: Outcome): void => {
    tally.add(outcome);
    printer.add(outcome);
  };
  const leave = (): void => {
    printer.end();
    note(`Job ${job.jid} goes on without this terminal.`);
    note(['show', 'wait', 'cancel'].map((verb) => `  saltern jobs ${verb} ${job.jid}`).join('\n'));
  };
  process.once('SIGINT', () => {
    leave();
    process.exit(EXIT.interrupted);
  });

  for (const id of unknown) take({ id, status: 'undelivered', reason: 'it has no accepted key' });
  try {
    for await (const { settled, waiting } of follow(read, job)) {
      [...waiting, ...settled].forEach(reportRetries);
      settled.forEach(take);
      const waitedMs = Date.now() - startedAt;
      if (waitedMs < QUIET_MS || waiting.length === 0) continue;
      const names = waiting.map(({ id, status }) => `${id} (${status})`);
      progress(
        `${tally.done}/${tally.total} done, ${formatDuration(waitedMs)}; waiting for ${names.slice(0, 5).join(', ')}`,
      );
    }
  } catch (error) {
    leave();
    throw error;
  }
  printer.end();

  const allWell = tally.succeeded === tally.total;
  if (!allWell) process.exitCode = EXIT.failed;
  if (options.summary || (!allWell && tally.total > 1)) (allWell ? note : warn)(tally.summary());
  if (tally.absent.length > unknown.length) note(`To look again later: saltern jobs show ${job.jid}`);
}
