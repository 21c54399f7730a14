/** Each minion's latest grains and pillar, for targeting. */
import { type Dict, dict, dictOf, textOf } from '../../salt/value.ts';
import type { Master } from '../master.ts';
import type { Stored } from '../store/store.ts';
import { defineKept, forgetKept, type Kept, readKept, reviseKept } from './kept.ts';

export interface MinionData {
  readonly grains: Dict;
  readonly pillar: Dict;
  /** What it asked for when it was given that pillar. */
  readonly saltenv?: string | undefined;
  readonly pillarenv?: string | undefined;
}

export const MINION_DATA = defineKept('minion-data');

export async function readMinionData(master: Master, ids: readonly string[]): Promise<(MinionData | undefined)[]> {
  return (await readKept(master, MINION_DATA, ids)).map(
    (data) =>
      data && {
        grains: dictOf(data.get('grains')),
        pillar: dictOf(data.get('pillar')),
        saltenv: textOf(data.get('saltenv')),
        pillarenv: textOf(data.get('pillarenv')),
      },
  );
}

/** Without a pillar, the stored one stays. */
export function storeMinionData(
  master: Master,
  id: string,
  { grains, pillar, saltenv, pillarenv }: Pick<MinionData, 'grains'> & Partial<MinionData>,
  known?: { stored: Stored<Kept> | undefined },
): Promise<void> {
  const lasting = new Map(grains).set('id', id);
  // It differs with each process, and would turn every request into a write.
  lasting.delete('pid');
  const fresh = dict({ grains: lasting, pillar, saltenv, pillarenv });
  return reviseKept(
    master,
    MINION_DATA,
    id,
    async (before) => {
      const stored = pillar ? undefined : await before();
      return stored?.has('pillar') ? stored.set('grains', lasting) : fresh;
    },
    known,
  );
}

export function forgetMinionData(master: Master, id: string): Promise<void> {
  return forgetKept(master, MINION_DATA, id);
}
