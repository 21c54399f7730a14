import { Refusal } from '../errors.ts';
import type { Master } from '../master.ts';
import { inParallel } from '../parallel.ts';
import { wake } from '../work/prompt.ts';
import { takeStep } from '../work/worker.ts';
import { jobs, pageCount, pages } from './job.ts';
import { pageTask } from './page-task.ts';

/** No minion gets the job from now on, and it is killed where it runs. False if it had finished. */
export async function cancelJob(master: Master, jid: string, by: string): Promise<boolean> {
  const stored = await master.store.update(jobs, { jid }, (job) =>
    job && !job.cancelled && job.expiresAt === undefined ? { ...job, cancelled: { by, at: master.now() } } : undefined,
  );
  if (!stored) throw unknownJob(jid);
  if (!stored.item.cancelled) return false;
  const ids = Array.from({ length: pageCount(stored.item) }, (_, number) => ({ jid, number }));
  await inParallel(ids, async (id) => {
    const page = ids.length === 1 ? await master.store.get(pages, id) : undefined;
    const isIdle = page?.item.dueAt !== undefined && !page.item.work;
    if (!(isIdle && (await takeStep(master, pageTask, page)))) await wake(master, 'reactor', pages.key(id));
  });
  return true;
}

export function unknownJob(jid: string): Refusal {
  return new Refusal(`there is no job ${jid}; a finished job is kept for keep_jobs_seconds`, 404);
}
