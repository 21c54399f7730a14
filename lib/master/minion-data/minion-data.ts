/** Each minion's latest grains and pillar, for targeting. */
import { type Dict, dict, dictOf, textOf } from '../../salt/value.ts';
import type { Master } from '../master.ts';
import type { Stored } from '../store/store.ts';
import { defineKept, forgetKept, type Kept, type Revise, readKept, reviseKept } from './kept.ts';

export interface Environments {
  readonly saltenv?: string | undefined;
  readonly pillarenv?: string | undefined;
}

/** The environments are those that it asked for when it was given that pillar. */
export interface MinionData extends Environments {
  readonly grains: Dict;
  readonly pillar: Dict;
}

export const MINION_DATA = defineKept('minion-data');

export async function readMinionData(master: Master, ids: readonly string[]): Promise<(MinionData | undefined)[]> {
  return (await readKept(master, MINION_DATA, ids)).map(
    (data) =>
      data && { grains: dictOf(data.get('grains')), pillar: dictOf(data.get('pillar')), ...environmentsOf(data) },
  );
}

export interface StoreOptions {
  readonly known?: { stored: Stored<Kept> | undefined } | undefined;
  /** The request names the environments of the minion's daemon. */
  readonly isRefresh?: boolean;
  /** Whether any other request is a one-off, given the environments that the minion's daemon is known to use. */
  departsFrom?(own: Environments): boolean;
}

/** Without a pillar, the stored one stays. So it does after a one-off request, whose pillar waits beside it. */
export function storeMinionData(
  master: Master,
  id: string,
  { grains, pillar, saltenv, pillarenv }: Pick<MinionData, 'grains'> & Partial<MinionData>,
  { known, isRefresh, departsFrom }: StoreOptions = {},
): Promise<void> {
  const lasting = new Map(grains).set('id', id);
  // It differs with each process, and would turn every request into a write.
  lasting.delete('pid');
  const asked = dict({ pillar, saltenv, pillarenv });
  const revise: Revise = async (before, holds) => {
    if (holds(settled(lasting, asked))) return undefined;
    const stored = await before();
    if (!pillar && stored.has('pillar')) return stored.set('grains', lasting);
    if (pillar && isRefresh) return settled(lasting, asked);
    if (!stored.has('settled')) return new Map([['grains', lasting], ...asked]);
    return departsFrom?.(environmentsOf(stored))
      ? stored.set('grains', lasting).set('other', asked)
      : settled(lasting, asked);
  };
  return reviseKept(master, MINION_DATA, id, revise, known);
}

/** A daemon asks for its pillar just before it announces its start, so that request shows its own environments. */
export function settleEnvironments(master: Master, id: string): Promise<void> {
  return reviseKept(master, MINION_DATA, id, async (before) => {
    const stored = await before();
    if (!stored.has('pillar')) return undefined;
    const latest = dictOf(stored.get('other') ?? stored);
    return settled(dictOf(stored.get('grains')), dict({ pillar: latest.get('pillar'), ...environmentsOf(latest) }));
  });
}

function settled(grains: Dict, asked: Dict): Dict {
  return new Map([['grains', grains], ...asked, ['settled', true]]);
}

function environmentsOf(data: Dict): Environments {
  return { saltenv: textOf(data.get('saltenv')), pillarenv: textOf(data.get('pillarenv')) };
}

export function forgetMinionData(master: Master, id: string): Promise<void> {
  return forgetKept(master, MINION_DATA, id);
}
