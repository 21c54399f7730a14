import { attemptJid, OWN_RUN } from '../../salt/jid.ts';
import { type Addressee, sendErrands, sendJob } from '../delivery/mail.ts';
import { callMinions } from '../delivery/roll-call.ts';
import { fireEvent } from '../events/fire.ts';
import type { Minion } from '../keys/minion.ts';
import type { Master } from '../master.ts';
import { groupBy, inParallel } from '../parallel.ts';
import { MINUTE } from '../time.ts';
import type { Job } from './job.ts';
import type { Advance, Effect } from './queueing.ts';
import { isFinal, newTarget, type Target, targets } from './target.ts';

export interface Step extends Advance {
  minion: Minion | undefined;
}

/** Does what `advance` asked for, with one mail for all the minions of a link that need the same thing. */
export async function carryOut(master: Master, job: Job, steps: readonly Step[]): Promise<void> {
  const needing = (effect: Effect): Step[] => steps.filter(({ effects }) => effects.includes(effect));
  await sendJob(
    master,
    job.jid,
    needing('mail').flatMap(({ target: { id, link } }) => (link ? { id, link } : [])),
  );
  await inParallel(needing('announce'), ({ target }) => announceTimeout(master, job, target));
  // Not `term_job` first: once the job's own process is gone, `kill_job` can no longer find its children.
  await ask(master, job, 'kill', needing('kill'));
  await ask(master, job, 'find', needing('find'));
  await callMinions(
    master,
    needing('call').flatMap(({ minion, target }) => {
      const until = target.queuedAt + (job.waitOnlineMs ?? 0) + MINUTE;
      const everywhere = !minion?.route || target.link !== undefined || (target.called?.count ?? 0) > 1;
      return minion ? { minion, jid: job.jid, until, everywhere } : [];
    }),
  );
  await inParallel(needing('retry'), ({ target }) => startRetry(master, job, target));
}

async function ask(master: Master, job: Job, purpose: 'find' | 'kill', steps: readonly Step[]): Promise<void> {
  for (const [attempt, group] of groupBy(steps, ({ target }) => target.attempt)) {
    const jid = attemptJid(job.jid, attempt);
    const knownAs = attempt === 1 && job.bootedAt !== undefined ? OWN_RUN : jid;
    const to = group.flatMap(({ target, minion }): Addressee | [] => {
      const link = minion?.route ?? target.link;
      return link ? { id: target.id, link } : [];
    });
    await sendErrands(master, { fun: `saltutil.${purpose}_job`, arg: [knownAs], tag: `${purpose}_${jid}` }, to);
  }
}

async function announceTimeout(master: Master, job: Job, target: Target): Promise<void> {
  const { id, attempt, retriesLeft, endedAt } = target;
  const jid = attemptJid(job.jid, attempt);
  const tag = `salt/job/${jid}/timeout/${id}`;
  const data = {
    id,
    jid,
    fun: job.fun,
    user: job.user,
    deadline: (job.deadlineMs ?? 0) / 1000,
    attempt,
    retries_left: retriesLeft,
  };
  await fireEvent(master, { tag, data, at: endedAt, once: tag, depth: job.depth });
  await master.store.update(targets, target, (now) =>
    now?.attempt === attempt ? { ...now, announced: true } : undefined,
  );
}

/** The attempt is copied aside, and the next takes its place, unless a late return has just made that needless. */
async function startRetry(master: Master, job: Job, { id, attempt }: Target): Promise<void> {
  const stored = await master.store.get(targets, { jid: job.jid, id });
  if (stored?.item.attempt !== attempt || isFinal(stored.item)) return;
  const copy = { ...stored.item, earlier: attempt };
  await master.store.update(targets, copy, (kept) => (kept?.result ? undefined : copy));
  await master.store.replace(targets, stored, newTarget(job, id, stored.item.page, attempt + 1, master.now()));
}
