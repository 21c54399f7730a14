import { createHash } from 'node:crypto';
import { KEY_BYTES } from '../../salt/wire/seal.ts';
import type { Urgency } from '../links/link.ts';
import type { Master } from '../master.ts';
import { defineKind, type Item, shardOf } from '../store/kind.ts';
import { DAY } from '../time.ts';

export interface PresentedKey {
  pem: string;
  at: number;
  /** The token of the link that it came through, and the address that the link saw. */
  token?: string | undefined;
  source?: string | undefined;
}

/** What has to follow a change of key. It is written with the change, so no crash can part the two. */
export type Chore =
  | { do: 'rotate'; links: string[]; urgency: Urgency }
  | { do: 'announce'; tag: string; data: Record<string, string | number | boolean>; at: number; depth: number }
  | { do: 'retire'; incarnation: string; at: number; keepData: boolean }
  | { do: 'refresh' };

/** All that the master knows of one minion id, but its grains and mine. Every request reads it. */
export interface Minion extends Item {
  id: string;
  /** `reaped` is a tombstone, whose key may come back. `none` has no key: it was deleted, or has only candidates. */
  state: 'none' | 'pending' | 'accepted' | 'rejected' | 'reaped';
  since: number;
  key?: PresentedKey | undefined;
  /** Who put it in this state: a person or a reaction (an operator), or one of Saltern's own policies. */
  decided?: { by: string; operator: boolean } | undefined;
  incarnation?: string | undefined;
  /** Other keys that claimed this id. */
  denied: PresentedKey[];
  /** Keys that open mode answered, and that have not yet proved themselves. */
  candidates: PresentedKey[];
  /** Keys that open mode replaced, with the time of that. */
  displaced: PresentedKey[];
  flips: number[];
  /** The request keys are derived from it. */
  salt: string;
  saltAt: number;
  /** The links that gave it their publish key, the latest last. */
  links: string[];
  route?: string | undefined;
  seenAt?: number | undefined;
  protocol?: number | undefined;
  held?: { by: string; at: number } | undefined;
  /** The reaper's latest unanswered probes, and the time of its first. */
  probes: number[];
  questionedAt?: number | undefined;
  chores: Chore[];
}

export const minions = defineKind<Minion, 'id'>('minion', ({ id }) => [shardOf(id), id], 'reactor');

export const MAX_ID_BYTES = 255;

/** As in Salt, an id has to be fit for a file name: `export` writes it as one. */
export function isValidId(id: unknown): id is string {
  if (typeof id !== 'string' || id === '' || id === '.' || id === '..') return false;
  return Buffer.byteLength(id) <= MAX_ID_BYTES && !/[/\\\p{Cc}\p{Cs}]/u.test(id);
}

/** The time and a random text: all that a change to a minion needs from outside. */
export interface Moment {
  now: number;
  salt: string;
}

/** A record with no key lingers, so that a key accepted again soon is known to have had links. */
export const KEYLESS_LIFETIME_MS = DAY;

export function blankMinion(id: string, { now, salt }: Moment): Minion {
  const lists = { denied: [], candidates: [], displaced: [], flips: [], links: [], probes: [], chores: [] };
  return { id, state: 'none', since: now, salt, saltAt: now, ...lists, expiresAt: now + KEYLESS_LIFETIME_MS };
}

export function withChores(minion: Minion, now: number, ...chores: Chore[]): Minion {
  return chores.length === 0
    ? minion
    : { ...minion, chores: [...minion.chores, ...chores], dueAt: now, work: undefined };
}

export function digestOf(pem: string): string {
  return createHash('sha256').update(pem).digest('hex').slice(0, 32);
}

/** Bound to the link, so that a captured request is useless on another. */
export function requestKey(master: Master, minion: Minion, pem: string, link: string): Buffer {
  return master.keyring.derive(
    `request key ${link} ${digestOf(pem)} ${minion.id}`,
    KEY_BYTES,
    Buffer.from(minion.salt),
  );
}
