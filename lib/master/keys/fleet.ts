import type { Master } from '../master.ts';
import { isValidId, type Minion, minions } from './minion.ts';

function byId(a: Minion, b: Minion): number {
  return a.id < b.id ? -1 : 1;
}

/** Every record, in any state, by id. */
export async function listMinions(master: Master): Promise<Minion[]> {
  return (await master.store.queryShards(minions)).map(({ item }) => item).sort(byId);
}

export async function readMinions(master: Master, ids: readonly string[]): Promise<Map<string, Minion>> {
  const found = await master.store.getMany(
    minions,
    ids.filter(isValidId).map((id) => ({ id })),
  );
  return new Map(found.flatMap((stored) => (stored ? [[stored.item.id, stored.item] as const] : [])));
}

export async function acceptedIds(master: Master): Promise<string[]> {
  return (await listMinions(master)).flatMap(({ id, state }) => (state === 'accepted' ? id : []));
}
