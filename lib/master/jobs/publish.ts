import { splitKeywords } from '../../salt/arguments.ts';
import { truthy } from '../../salt/python/compare.ts';
import { isDict, listOf, type Value } from '../../salt/value.ts';
import { pack } from '../../salt/wire/msgpack.ts';
import { Refusal } from '../errors.ts';
import { fireEvent } from '../events/fire.ts';
import type { Master } from '../master.ts';
import { inParallel } from '../parallel.ts';
import { currentConfig } from '../releases/current.ts';
import { stash, unstash } from '../store/stash.ts';
import { DAY } from '../time.ts';
import { schedule } from '../work/prompt.ts';
import type { Task } from '../work/task.ts';
import { begin } from '../work/worker.ts';
import { type Job, jobs, type Page, pageBounds, pageCount, pages } from './job.ts';
import { pageTask } from './page-task.ts';
import { createJob, idsOf } from './records.ts';
import { resolveTarget, type TargetSpec } from './targeting.ts';
import { windowOf } from './window.ts';

export const MAX_RETRIES = 100;
export const MAX_WAIT_MS = 30 * DAY;
const MAX_ARGUMENT_BYTES = 3 * 1024 * 1024;
/** Well inside what a message may be nested, since events and publishes wrap the arguments in more levels. */
const MAX_ARGUMENT_DEPTH = 100;
/** A longer expression, such as a list of thousands, is not kept: the job's ids say the same. */
const MAX_EXPRESSION_BYTES = 2048;

export interface Publication
  extends Partial<Pick<Job, 'cause' | 'depth' | 'peer' | 'bootedAt' | 'deadlineMs' | 'waitOnlineMs' | 'maxErrors'>> {
  fun: string;
  arg: Value[];
  target: TargetSpec;
  user: string;
  retries?: number | undefined;
  batch?: number | string | undefined;
  /** The same value gives the same job, so that a request can be repeated safely. */
  once?: string | undefined;
}

export interface Published {
  /** None if the target matched no minion. */
  jid: string | undefined;
  minions: string[];
  missing: string[];
}

function isDeeperThan(levels: number, value: Value): boolean {
  const inner = isDict(value) ? [...value].flat() : listOf(value);
  return inner.some((item) => levels === 0 || isDeeperThan(levels - 1, item));
}

function check({ fun, arg, retries = 0, waitOnlineMs = 0, batch, maxErrors }: Publication, argBytes: number): void {
  if (fun.includes(','))
    throw new Refusal('Saltern does not run several functions in one job; publish one job for each');
  if (!/^[\w.-]{1,200}$/.test(fun))
    throw new Refusal(`${JSON.stringify(fun.slice(0, 80))} is not a function's name, such as test.ping`);
  if (argBytes > MAX_ARGUMENT_BYTES) throw new Refusal("a job's arguments may take 3 MB; serve a file instead", 413);
  if (isDeeperThan(MAX_ARGUMENT_DEPTH, arg)) {
    throw new Refusal(`a job's arguments may be nested ${MAX_ARGUMENT_DEPTH} levels deep`);
  }
  if (retries > MAX_RETRIES) throw new Refusal(`a job is retried ${MAX_RETRIES} times at most`);
  if (waitOnlineMs > MAX_WAIT_MS) throw new Refusal('a job waits for a minion for 30 days at most');
  if (maxErrors !== undefined && batch === undefined) {
    throw new Refusal('--max-errors needs -b: without a batch size, every minion starts at once');
  }
}

function mayQueue(fun: string, arg: readonly Value[]): boolean {
  const { positional, keywords } = splitKeywords(arg);
  const isSpelt = positional.some((item) => typeof item === 'string' && /^queue=(?!false$|0$)/i.test(item));
  return fun.startsWith('state.') && (isSpelt || truthy(keywords.get('queue') ?? false));
}

/** The job is stored before anything is sent, so any worker can take its returns. */
export async function publishJob(master: Master, publication: Publication): Promise<Published> {
  const { fun, arg, target, batch, once, retries = 0, depth = 0, ...rest } = publication;
  const argBytes = pack(arg).length;
  check(publication, argBytes);
  const config = await currentConfig(master);
  const { ids, missing } = await resolveTarget(master, config, target);
  if (ids.length === 0) return { jid: undefined, minions: [], missing };

  const createdAt = master.now();
  const { keepMs } = config.jobs;
  const deadlineMs = rest.deadlineMs ?? config.jobs.deadlineMs;
  const keptUntil = createdAt + keepMs + (retries + 1) * ((deadlineMs ?? 0) + (rest.waitOnlineMs ?? 0)) + MAX_WAIT_MS;
  const isLong = pack(target.expression).length > MAX_EXPRESSION_BYTES;
  const draft: Omit<Job, 'jid'> = {
    ...rest,
    fun,
    arg: await stash(master, arg, keptUntil),
    argBytes,
    target: { expression: isLong ? `(${ids.length} minions)` : target.expression, type: target.type },
    ids: await stash(master, ids, keptUntil),
    count: ids.length,
    depth,
    createdAt,
    keepMs,
    deadlineMs,
    retries,
    window: batch === undefined ? undefined : windowOf(batch, ids.length),
    mayQueue: mayQueue(fun, arg),
    finishedPages: [],
  };
  const job = await createJob(master, draft, once, (next) => begin(master, fanOutTask, next));
  return { jid: job.jid, minions: job.ids === draft.ids ? ids : await idsOf(master, job), missing };
}

/** Gives a job its pages. A job of one page is started here and now; the others go through the queue. */
export const fanOutTask: Task<Job, Pick<Job, 'jid'>> = {
  kind: jobs,
  async step(master, job) {
    const { jid, fun, user, depth } = job;
    const numbers = Array.from({ length: pageCount(job) }, (_, n) => n).filter((n) => !job.finishedPages.includes(n));
    await inParallel(numbers, async (number) => {
      const page: Page = {
        jid,
        number,
        ...pageBounds(job, number),
        active: [],
        lingering: [],
        errors: 0,
        dueAt: master.now(),
      };
      await (numbers.length === 1 ? begin(master, pageTask, page) : schedule(master, pages, page));
    });
    const [arg, minions] = await Promise.all([unstash(master, job.arg), idsOf(master, job)]);
    const tag = `salt/job/${jid}/new`;
    const data = { jid, fun, arg, user, minions, tgt: job.target.expression, tgt_type: job.target.type };
    await fireEvent(master, { tag, data, at: job.createdAt, once: tag, depth });
    return {};
  },
  describe: ({ jid }) => `starting job ${jid}`,
};
