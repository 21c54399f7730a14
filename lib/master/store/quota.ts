import type { Master } from '../master.ts';
import { MINUTE } from '../time.ts';
import { briefly } from './cache.ts';

/** Gives a new object once a minute for each name, so that only the first caller of that minute recounts. */
const turns = briefly(MINUTE, async () => ({ taken: false }));

/**
 * Takes one of `limit` places, or gives false. Nothing hands a place back: the tally only rises, and at the limit it is
 * set right by counting, so no crash or expiry can leave it wrong for good.
 */
export async function takePlace(
  master: Master,
  name: string,
  limit: number,
  count: () => Promise<number>,
): Promise<boolean> {
  const key = { pk: `quota#${name}`, sk: 'tally' };
  const tally = await master.store.table.add(key, 1);
  if (tally <= limit) return true;
  const turn = await turns.get(master, name);
  if (turn.taken) return false;
  turn.taken = true;
  const taken = await count();
  await master.store.table.delete(key);
  return (await master.store.table.add(key, taken + 1)) <= limit;
}
