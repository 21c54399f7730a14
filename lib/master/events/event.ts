import { type Dict, dictOf } from '../../salt/value.ts';
import { pack, unpack } from '../../salt/wire/msgpack.ts';
import { readAttempt } from '../jobs/records.ts';
import type { Master } from '../master.ts';
import { defineKind, type Item, shardOf, sortable } from '../store/kind.ts';
import { type Stash, unstashPacked } from '../store/stash.ts';

export interface Event extends Item {
  id: string;
  at: number;
  tag: string;
  /** A return's event points at the job's result, so that it is stored once. */
  body: { data: Stash } | { returnOf: { jid: string; attempt: number; id: string } };
  /** The verified minion that it came from. The master's own events have none. */
  sender?: string | undefined;
  /** How many reactions led to it. */
  depth: number;
}

export function cursorOf({ at, id }: Pick<Event, 'at' | 'id'>): string {
  return `${sortable(at)} ${id}`;
}

export const events = defineKind<Event, 'at' | 'id'>('event', (event) => [shardOf(event.id), cursorOf(event)]);

/** An event that reactors have to answer. Its key is the event's id alone, so a resent event finds it there. */
export interface Reaction extends Event {
  /** The calls that have been made. */
  done: string[];
}

export const reactions = defineKind<Reaction, 'id'>('reaction', ({ id }) => [id, 'reaction'], 'reactor');

/** Decoded, a value can take a hundred times the memory, so whoever only passes it on leaves it packed. */
export async function packedDataOf(master: Master, { body }: Event): Promise<Uint8Array> {
  const data =
    'data' in body ? body.data : (await readAttempt(master, body.returnOf, body.returnOf.id))?.item.result?.load;
  return data ? unstashPacked(master, data) : pack({});
}

export async function dataOf(master: Master, event: Event): Promise<Dict> {
  return dictOf(unpack(await packedDataOf(master, event)));
}
