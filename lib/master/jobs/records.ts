import { makeJid } from '../../salt/jid.ts';
import { type Master, randomId } from '../master.ts';
import { defineKind, type Item } from '../store/kind.ts';
import { unstash } from '../store/stash.ts';
import type { Stored } from '../store/store.ts';
import { DAY } from '../time.ts';
import { type Job, jobs } from './job.ts';
import { type Target, targets } from './target.ts';

/** The jid that a request was given, stored before the job is, so that a repeat of the request makes no second job. */
interface Receipt extends Item {
  origin: string;
  jid: string;
}

const receipts = defineKind<Receipt, 'origin'>('receipt', ({ origin }) => [origin, 'receipt']);

/** Stores a job under a new jid with `create`, which says whether the jid was free. The same `once` gives the same job. */
export async function createJob(
  master: Master,
  draft: Omit<Job, 'jid' | 'origin'>,
  once: string | undefined,
  create: (job: Job) => Promise<boolean>,
): Promise<Job> {
  const origin = once ? master.keyring.name(once) : randomId(master);
  for (;;) {
    const drawn = makeJid(master.now(), master.random());
    const receipt = once
      ? await master.store.ensure(receipts, { origin, jid: drawn, expiresAt: master.now() + DAY })
      : undefined;
    const job = { ...draft, jid: receipt?.item.jid ?? drawn, origin };
    if (await create(job)) return job;
    // It may be this very job: the SDK sends a write again when its reply is lost.
    const other = (await master.store.get(jobs, job))?.item;
    if (other && other.origin === origin) return other;
    if (other && receipt) await master.store.remove(receipts, receipt);
  }
}

export async function idsOf(master: Master, job: Job): Promise<string[]> {
  return (await unstash(master, job.ids)) as string[];
}

/** The item of one attempt, be it the present one or an earlier one. */
export async function readAttempt(
  master: Master,
  { jid, attempt }: { jid: string; attempt: number },
  id: string,
): Promise<Stored<Target> | undefined> {
  const present = await master.store.get(targets, { jid, id });
  if (!present || present.item.attempt < attempt) return undefined;
  return present.item.attempt === attempt ? present : master.store.get(targets, { jid, id, earlier: attempt });
}
