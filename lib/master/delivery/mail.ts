import { makeJid } from '../../salt/jid.ts';
import { ringAll } from '../links/doorbell.ts';
import { type Master, randomId } from '../master.ts';
import { chunks, groupBy, inParallel } from '../parallel.ts';
import { defineKind, type Item, sortable } from '../store/kind.ts';
import { MINUTE, SECOND } from '../time.ts';

/**
 * A small call that the master makes for its own ends. It has no record and may be lost: whoever needs its answer asks
 * again. `tag` ends its jid, and so comes back with the answer.
 */
export interface Errand {
  fun: string;
  arg?: string[];
  tag?: 'ping' | 'boot' | `find_${string}` | `kill_${string}`;
}

/** It only tells a claim where to look. Whether a job is sent is settled on its target's item. */
export type Mail = Item & { link: string; order: string; ids: string[] } & ({ jid: string } | { errand: Errand });

export const mailboxes = defineKind<Mail, 'link' | 'order'>('mail', ({ link, order }) => [link, order]);

export interface Addressee {
  id: string;
  link: string;
}

const IDS_PER_MAIL = 250;
const JOB_MAIL_MS = 15 * MINUTE;
/** A stale `kill_job` might hit a later run. */
const ERRAND_MAIL_MS = 30 * SECOND;

async function post(
  master: Master,
  content: { jid: string } | { errand: Errand },
  to: readonly Addressee[],
  lifetimeMs: number,
): Promise<void> {
  const now = master.now();
  const byLink = groupBy(to, ({ link }) => link);
  const mails = [...byLink].flatMap(([link, addressees]) =>
    chunks([...new Set(addressees.map(({ id }) => id))], IDS_PER_MAIL).map(
      (ids): Mail => ({
        link,
        order: `${sortable(now)} ${randomId(master)}`,
        ids,
        ...content,
        expiresAt: now + lifetimeMs,
      }),
    ),
  );
  await inParallel(mails, (mail) => master.store.put(mailboxes, mail));
  await ringAll(master, byLink.keys());
}

export function sendJob(master: Master, jid: string, to: readonly Addressee[]): Promise<void> {
  return post(master, { jid }, to, JOB_MAIL_MS);
}

export function sendErrands(master: Master, errand: Errand, to: readonly Addressee[]): Promise<void> {
  return post(master, { errand }, to, ERRAND_MAIL_MS);
}

export function errandJid({ tag }: Errand, now: number, random: number): string {
  return `${makeJid(now, random)}_${tag ?? 'errand'}`;
}

/** What an errand's jid says: its purpose, and the jid of the job that it asked about. */
export function parseErrandJid(jid: string): { purpose: string; about: string | undefined } | undefined {
  const [, purpose, about] = /^\d{20}_([a-z]+)(?:_(.*))?$/.exec(jid) ?? [];
  return purpose === undefined ? undefined : { purpose, about };
}
