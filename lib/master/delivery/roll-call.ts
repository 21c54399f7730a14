/** Finding minions. A subscription names nobody, so only an answer to a ping shows where a minion is. */
import type { Minion } from '../keys/minion.ts';
import { type Link, listRelays } from '../links/link.ts';
import type { Master } from '../master.ts';
import { inParallel } from '../parallel.ts';
import { defineKind, type Item, shardOf, startingWith } from '../store/kind.ts';
import type { Stored } from '../store/store.ts';
import { DAY } from '../time.ts';
import { type Errand, sendErrands } from './mail.ts';

export const PING: Errand = { fun: 'test.ping', tag: 'ping' };

/** A minion that the master wants to hear from, perhaps for a job that waits for it. */
export interface Expectation extends Item {
  id: string;
  jid?: string | undefined;
}

export const expectations = defineKind<Expectation, 'id' | 'jid'>('expected', ({ id, jid }) => [
  shardOf(id),
  `${id}/${jid ?? ''}`,
]);

export async function expectMinion(
  master: Master,
  { id, jid, until }: { id: string; jid?: string | undefined; until: number },
): Promise<void> {
  await master.store.put(expectations, { id, jid, expiresAt: until });
}

export function expectationsOf(master: Master, id: string): Promise<Stored<Expectation>[]> {
  return master.store.query(expectations, shardOf(id), startingWith(`${id}/`));
}

/**
 * Pings minions on their route, and again whenever a link gains a subscriber before `until`. `everywhere` adds the
 * links that they signed in through and every relay, for minions that may have moved.
 */
export async function callMinions(
  master: Master,
  calls: readonly { minion: Minion; until: number; everywhere: boolean; jid?: string }[],
): Promise<void> {
  const isAlive = ({ claimedAt = 0, connection }: Link): boolean =>
    master.now() - Math.max(claimedAt, connection?.at ?? 0) < DAY;
  const searching = calls.some(({ everywhere }) => everywhere);
  const relayIds = searching ? (await listRelays(master)).filter(isAlive).map(({ id }) => id) : [];
  await inParallel(calls, ({ minion, jid, until }) => expectMinion(master, { id: minion.id, jid, until }));
  const to = calls.flatMap(({ minion: { id, route, links }, everywhere }) =>
    [...(route ? [route] : []), ...(everywhere ? [...links.slice(-2), ...relayIds] : [])].map((link) => ({ id, link })),
  );
  await sendErrands(master, PING, to);
}

/** Whom to ping when a link has gained a subscriber: all on a new link or a connector, else the expected ones. */
export async function whomToCall(master: Master, link: Link): Promise<'all' | string[]> {
  if (link.kind === 'connector' || !link.rollCalled) return 'all';
  return [...new Set((await master.store.queryShards(expectations)).map(({ item }) => item.id))];
}
