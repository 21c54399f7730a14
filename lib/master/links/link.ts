import { type LinkKind, linkIdOf, linkSecret } from '../../link/protocol.ts';
import { KEY_BYTES } from '../../salt/wire/seal.ts';
import { Refusal } from '../errors.ts';
import type { Master } from '../master.ts';
import { briefly } from '../store/cache.ts';
import { defineKind, type Item, shardOf } from '../store/kind.ts';
import { DAY, SECOND } from '../time.ts';

/**
 * How soon a link's publish key has to change.
 * - `routine`: at a quiet moment; `urgent`: before the next job; `now`: as soon as it is safe.
 */
export type Urgency = 'routine' | 'urgent' | 'now';

/** An enrolled relay or connector. */
export interface Link extends Item {
  id: string;
  kind: LinkKind;
  /** What it calls itself. */
  name: string;
  token: string;
  maxPending: number;
  /** Its token is limited in uses, so policies admit one key through it, not just one id. */
  oneKey: boolean;
  /** The one minion that a policy has let in through this connector. */
  admitted?: { id: string; key: string } | undefined;
  enrolledAt: number;
  /** The publish key is derived from it. */
  salt: string;
  keyAt: number;
  owed?: { urgency: Urgency; since: number } | undefined;
  /** The first publish under this key, which makes every subscriber sign in. */
  firstPublishAt?: number | undefined;
  lastJobAt?: number | undefined;
  /** When it last took jobs, or was made to wait for them. */
  busyAt?: number | undefined;
  claimedAt?: number | undefined;
  subscribers: number;
  rollCalled?: boolean | undefined;
  connection?: { id: string; at: number } | undefined;
}

export const links = defineKind<Link, 'id'>('link', ({ id }) => [shardOf(id), id]);

/** Relays are few and connectors many, so relays are listed apart. */
export const relays = defineKind<Item & { id: string }, 'id'>('relay', ({ id }) => [0, id]);

/** A link that has not called for this long is forgotten, and has to enrol again. */
export const LINK_LIFETIME_MS = 90 * DAY;

/** How long a function goes on trusting a link that was cut. */
export const LINK_CACHE_MS = 2 * SECOND;

const known = briefly(LINK_CACHE_MS, async (master, id) => (await master.store.get(links, { id }))?.item.id);

export function unknownLink(): Refusal {
  return new Refusal('this link is not enrolled', 401);
}

/** The id of the link whose secret this is. It says nothing of whether that link is enrolled. */
export function linkIdFrom(authorization: string | undefined): string {
  const secret = linkSecret.safeParse(/^Bearer (.*)$/.exec(authorization ?? '')?.[1]);
  if (!secret.success) throw new Refusal("the request has no link's secret as its bearer token", 401);
  return linkIdOf(secret.data);
}

export async function requireEnrolled(master: Master, id: string): Promise<void> {
  if (!(await known.get(master, id))) throw unknownLink();
}

export function publishKey(master: Master, link: Link): Buffer {
  return master.keyring.derive(`publish key ${link.id}`, KEY_BYTES, Buffer.from(link.salt));
}

export async function readLinks(master: Master, ids: Iterable<string>): Promise<Map<string, Link>> {
  const found = await master.store.getMany(
    links,
    [...new Set(ids)].map((id) => ({ id })),
  );
  return new Map(found.flatMap((stored) => (stored ? [[stored.item.id, stored.item] as const] : [])));
}

export async function listRelays(master: Master): Promise<Link[]> {
  const listed = await master.store.query(relays, 0);
  const ids = listed.map(({ item }) => item.id);
  return [...(await readLinks(master, ids)).values()];
}

export async function listLinks(master: Master): Promise<Link[]> {
  return (await master.store.queryShards(links)).map(({ item }) => item);
}
