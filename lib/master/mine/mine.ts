/** What each minion has put in the mine: by function name, a value or a value with its own ACL. */
import type { Dict } from '../../salt/value.ts';
import type { Master } from '../master.ts';
import { defineKept, forgetKept, reviseKept } from '../minion-data/kept.ts';

export const MINE = defineKept('mine');

/** Replaces all that the minion had there. */
export function storeMine(master: Master, id: string, data: Dict): Promise<void> {
  return reviseKept(master, MINE, id, async () => data);
}

export function forgetMine(master: Master, id: string): Promise<void> {
  return forgetKept(master, MINE, id);
}
