import { readMinions } from '../keys/fleet.ts';
import type { Minion } from '../keys/minion.ts';
import { readLinks } from '../links/link.ts';
import type { Master } from '../master.ts';
import { inParallel } from '../parallel.ts';
import type { Stored } from '../store/store.ts';
import type { Task } from '../work/task.ts';
import { advance } from './advance.ts';
import { carryOut, type Step } from './effects.ts';
import { type Job, jobs, type Page, pageCount, pages } from './job.ts';
import type { Advance } from './queueing.ts';
import { idsOf } from './records.ts';
import { ended, hasFailed, isFinal, newTarget, TARGET_SLACK_MS, type Target, targets } from './target.ts';
import { planStarts } from './window.ts';

interface Entry {
  position: number;
  id: string;
  stored: Stored<Target> | undefined;
}

type Placed = Step & { position: number };

/** Advances each entry's target and stores it. `prepare` gives the target to advance, or none if it has expired. */
async function advanceAll(
  master: Master,
  job: Job,
  entries: readonly Entry[],
  prepare: (id: string, target: Target | undefined) => Target | undefined,
): Promise<Placed[]> {
  const isSettled = (target?: Target): boolean => target?.status === 'returned' && isFinal(target);
  const unsettled = entries.filter(({ stored }) => !isSettled(stored?.item));
  const [fleet, offeredTo] = await Promise.all([
    readMinions(
      master,
      unsettled.map(({ id }) => id),
    ),
    readLinks(
      master,
      unsettled.flatMap(({ stored }) => (stored?.item.status === 'queued' && stored.item.link) || []),
    ),
  ]);
  const steps = await inParallel(entries, async ({ position, id, stored }) => {
    if (stored && isSettled(stored.item)) return { target: stored.item, effects: [], position, minion: undefined };
    const minion: Minion | undefined = fleet.get(id);
    let step: Advance | undefined;
    const decide = (current: Target | undefined): Target | undefined => {
      const target = prepare(id, current);
      const linkBusyAt = offeredTo.get(target?.link ?? '')?.busyAt;
      const facts = { now: master.now(), accepted: minion?.state === 'accepted', route: minion?.route, linkBusyAt };
      step = target && advance(target, job, facts);
      return step?.target;
    };
    await master.store.update(targets, { jid: job.jid, id }, decide, { stored });
    return step ? { ...step, position, minion } : [];
  });
  return steps.flat();
}

function firstAttempt(job: Job, id: string, page: number, now: number): Target {
  const target = newTarget(job, id, page, 1, now);
  return job.bootedAt === undefined ? target : { ...target, status: 'running', sentAt: job.bootedAt };
}

/** An error is counted as its target leaves `active`, in the same write, so it is counted once. */
function tallied(page: Page, steps: readonly Placed[], wasActive: ReadonlySet<number>): Page {
  const final = steps.filter(({ target }) => isFinal(target));
  const isError = ({ position, target }: Placed): boolean =>
    wasActive.has(position) && hasFailed(target) && target.status !== 'skipped';
  const lingers = ({ dueAt, effects }: Placed): boolean => dueAt !== undefined || effects.length > 0;
  return {
    ...page,
    active: [...page.active, ...steps.filter(({ target }) => !isFinal(target)).map(({ position }) => position)],
    lingering: [...page.lingering, ...final.filter(lingers).map(({ position }) => position)],
    errors: page.errors + final.filter(isError).length,
  };
}

async function finishPage(master: Master, jid: string, number: number): Promise<void> {
  await master.store.update(jobs, { jid }, (job) => {
    if (!job || job.finishedPages.includes(number)) return undefined;
    const finishedPages = [...job.finishedPages, number];
    return {
      ...job,
      finishedPages,
      ...(finishedPages.length === pageCount(job) && { expiresAt: master.now() + job.keepMs }),
    };
  });
}

/** Starts a page's targets, watches over them, and keeps their deadlines. */
export const pageTask: Task<Page, Pick<Page, 'jid' | 'number'>> = {
  kind: pages,
  async step(master, before, save) {
    const { jid, number } = before;
    const job = (await master.store.get(jobs, { jid }))?.item;
    if (!job) return 'remove';
    const ids = await idsOf(master, job);
    const entriesAt = (positions: number[], found: (Stored<Target> | undefined)[] = []): Entry[] =>
      positions.map((position, n) => ({ position, id: ids[position] as string, stored: found[n] }));

    const watched = [...before.active, ...before.lingering];
    const found = await master.store.getMany(
      targets,
      entriesAt(watched).map(({ id }) => ({ jid, id })),
    );
    const old = await advanceAll(master, job, entriesAt(watched, found), (_, target) => target);
    let page = tallied({ ...before, active: [], lingering: [] }, old, new Set(before.active));

    const { positions, skipped, more } = planStarts(page, job);
    const fresh = await advanceAll(master, job, entriesAt(positions), (id, known) => {
      const target = known ?? firstAttempt(job, id, number, master.now());
      return skipped && target.status === 'queued'
        ? { ...ended(target, 'skipped', skipped, master.now()), retriesLeft: 0 }
        : target;
    });
    page = tallied({ ...page, next: page.next + positions.length }, fresh, new Set(positions));
    const progress = { next: page.next, active: page.active, lingering: page.lingering, errors: page.errors };
    // A target is mailed only once its page has recorded it. So if one is missing, it has expired, and is not run again.
    if (positions.length > 0) await save(progress);

    const steps = [...old, ...fresh];
    await carryOut(master, job, steps);

    const times = steps.flatMap(({ dueAt }) => dueAt ?? []);
    if (more || planStarts(page, job).positions.length > 0) times.push(master.now());
    if (times.length > 0) return { ...progress, dueAt: Math.min(...times) };
    await finishPage(master, jid, number);
    return { ...progress, expiresAt: master.now() + TARGET_SLACK_MS };
  },
  describe: ({ jid }) => `watching over job ${jid}`,
};
