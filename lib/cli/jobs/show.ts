import { formatDuration } from '../../master/time.ts';
import { type Loose, listOf, toValue } from '../../salt/value.ts';
import { unpack } from '../../salt/wire/msgpack.ts';
import type { Output } from '../client.ts';
import { show } from '../output.ts';
import { type Cell, printTable } from '../table.ts';
import { print, printFormatted } from '../terminal.ts';
import { callText, relativeTime, timestamp } from '../words.ts';
import { formatReturn, type ReturnOptions } from './printer.ts';
import { hasSucceeded, type Result } from './results.ts';

type Job = Output<'read/jobs'>['jobs'][number];
type Attempt = Result['earlier'][number];

export function targetText({ target: { expression, type } }: Job): string {
  return type === 'glob' ? String(expression) : `${expression} (${type})`;
}

export function jobData(job: Job): Record<string, Loose | undefined> {
  const { cause, cancelled } = job;
  return {
    ...job,
    cause: cause && { ...cause },
    createdAt: timestamp(job.createdAt),
    cancelled: cancelled && { by: cancelled.by, at: timestamp(cancelled.at) },
  };
}

function attemptData({
  status,
  result,
  reason,
  jid,
  attempt,
  sentAt,
  endedAt,
}: Attempt): Record<string, Loose | undefined> {
  return {
    status,
    return: result && unpack(result.return),
    retcode: result?.retcode,
    late: result?.late || undefined,
    reason,
    attempt,
    jid,
    sentAt: timestamp(sentAt),
    endedAt: timestamp(endedAt),
  };
}

function attemptRow(attempt: Attempt): Cell[] {
  const { id, status, result, reason, sentAt, endedAt } = attempt;
  const colour = endedAt === undefined ? 'yellow' : 'red';
  return [
    id,
    attempt.attempt,
    { text: status, colour: hasSucceeded(attempt) ? 'green' : colour },
    result?.retcode,
    sentAt && endedAt && formatDuration(endedAt - sentAt),
    [reason, result?.late && 'it returned late'].filter(Boolean).join('; '),
  ];
}

function printFacts(job: Output<'read/job'>): void {
  const { cause, cancelled, deadlineMs, waitOnlineMs } = job;
  const facts = {
    Job: job.jid,
    Function: callText(job.fun, listOf(unpack(job.arg))),
    Target: targetText(job),
    Started: `${timestamp(job.createdAt)}, ${relativeTime(job.createdAt)}`,
    User: job.user,
    Cause: cause && `the event ${cause.tag}, through ${cause.reaction}`,
    Deadline: deadlineMs && formatDuration(deadlineMs),
    Retries: job.retries || undefined,
    'Wait online': waitOnlineMs && formatDuration(waitOnlineMs),
    Batch: job.window,
    'Max errors': job.maxErrors,
    Cancelled: cancelled && `${relativeTime(cancelled.at)}, by ${cancelled.by}`,
  };
  printTable(
    [],
    Object.entries(facts).flatMap(([name, fact]) => (fact === undefined ? [] : [[`${name}:`, fact]])),
  );
}

export async function showJob(job: Output<'read/job'>, results: Result[], options: ReturnOptions): Promise<void> {
  const printReturns = (): void => {
    for (const one of results) if (one.result) printFormatted(formatReturn(one, unpack(one.result.return), options));
  };
  if (options.out === 'highstate' || options.out === 'txt') return printReturns();

  const { minions: _minions, arg, ...facts } = job;
  const targets = results.map((result) => {
    const earlier = result.earlier.length > 0 ? result.earlier.map(attemptData) : undefined;
    return [result.id, toValue({ ...attemptData(result), earlier })] as const;
  });
  await show(options, { ...jobData(facts), arg: unpack(arg), targets: new Map(targets) }, () => {
    printFacts(job);
    print('');
    printTable(
      ['minion', 'attempt', 'status', 'retcode', 'took', 'reason'],
      results.flatMap((result) => [...result.earlier, result].map(attemptRow)),
    );
    if (results.some(({ result }) => result)) print('');
    printReturns();
  });
}
