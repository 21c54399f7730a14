import type { Key } from '../../aws/ports.ts';
import type { QueueName } from '../../manifest.ts';

/**
 * A record in the table: plain objects, arrays, text, numbers and bytes. An `undefined` member is not stored. Salt's
 * values go in as a `Stash`, and a name that a minion chose is never an object's key.
 */
export interface Item {
  /** When the item's task has a step to take. Its kind must name a queue. */
  dueAt?: number | undefined;
  /** After this the item reads as absent, unless it still has work to do. */
  expiresAt?: number | undefined;
  /** The worker's notes. Whoever else sets `dueAt` clears them, which ends a lease. */
  work?: { attempts: number; lease?: string; woken?: true; error?: string; failed?: true } | undefined;
}

export interface Kind<T extends Item, Id = T> {
  readonly name: string;
  readonly queue?: QueueName;
  key(id: Id): Key;
  keyOf(item: T): Key;
}

/** `locate` gives the rest of the partition key, after the kind's name, and the sort key. */
export function defineKind<T extends Item, Fields extends keyof T>(
  name: string,
  locate: (id: Pick<T, Fields>) => [partition: string | number, sort: string],
  queue?: QueueName,
): Kind<T, Pick<T, Fields>> {
  const key = (id: Pick<T, Fields>): Key => {
    const [partition, sk] = locate(id);
    return { pk: `${name}#${partition}`, sk };
  };
  return { name, key, keyOf: key, ...(queue && { queue }) };
}

export function kindNameOf(key: Key): string {
  return key.pk.slice(0, key.pk.indexOf('#'));
}

/** A partition takes 1,000 writes a second, so 16 take more than API Gateway lets in. Stored keys depend on it. */
export const SHARDS = 16;
export const ALL_SHARDS: readonly number[] = Array.from({ length: SHARDS }, (_, shard) => shard);

/** FNV-1a, with a last mix so that the low bits differ for ids that differ little. Stored keys depend on it. */
export function spread(text: string): number {
  let hash = 0x811c9dc5;
  for (let index = 0; index < text.length; index++) hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  return (hash ^ (hash >>> 13)) >>> 0;
}

export function shardOf(text: string): number {
  return spread(text) % SHARDS;
}

/** A time as a sort key. */
export function sortable(time: number): string {
  return String(Math.max(0, Math.floor(time))).padStart(14, '0');
}

/** The sort keys that start with `prefix`. */
export function startingWith(prefix: string): { from: string; to: string } {
  return { from: prefix, to: `${prefix}\u{10ffff}` };
}
