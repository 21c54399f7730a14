import { RING } from '../../link/protocol.ts';
import { type Master, messageOf } from '../master.ts';
import { inParallel } from '../parallel.ts';
import { LINK_LIFETIME_MS, type Link, links, readLinks, type Urgency, unknownLink } from './link.ts';
import { owe } from './rotation-policy.ts';

export async function connectDoorbell(master: Master, id: string, connection: string): Promise<void> {
  const at = master.now();
  const stored = await master.store.update(
    links,
    { id },
    (link) => link && { ...link, connection: { id: connection, at }, expiresAt: at + LINK_LIFETIME_MS },
  );
  if (!stored) throw unknownLink();
}

/** Whether the doorbell is connected. Never throws: mail is stored first, and its sender rings again if need be. */
export async function ring(master: Master, link: Link): Promise<boolean> {
  try {
    return link.connection !== undefined && (await master.doorbell.post(link.connection.id, RING));
  } catch (error) {
    master.log.warn('could not ring a link', { link: link.id, error: messageOf(error) });
    return false;
  }
}

/** The links are read afresh: one that connects after this read looks for mail by itself. */
export async function ringAll(master: Master, ids: Iterable<string>): Promise<void> {
  await inParallel((await readLinks(master, ids)).values(), (link) => ring(master, link));
}

export async function oweRotation(master: Master, ids: Iterable<string>, urgency: Urgency): Promise<void> {
  await inParallel(ids, async (id) => {
    const stored = await master.store.update(links, { id }, (link) => link && owe(link, urgency, master.now()));
    if (stored && urgency === 'now') await ring(master, stored.item);
  });
}
