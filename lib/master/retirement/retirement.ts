import type { Master } from '../master.ts';
import { defineKind, type Item, shardOf } from '../store/kind.ts';
import { DAY } from '../time.ts';
import { schedule } from '../work/prompt.ts';

/** The clean-up after one incarnation of a minion. */
export interface Retirement extends Item {
  id: string;
  incarnation: string;
  retiredAt: number;
  /** The minion asked for its cached grains and mine to stay. */
  keepData: boolean;
  /** The names of the steps that are finished, and how often the next has run. */
  done: string[];
  round: number;
}

export const retirements = defineKind<Retirement, 'id' | 'retiredAt'>(
  'retirement',
  ({ id, retiredAt }) => [shardOf(id), `${id}/${retiredAt}`],
  'retries',
);

export async function scheduleRetirement(
  master: Master,
  retiree: Pick<Retirement, 'id' | 'incarnation' | 'retiredAt' | 'keepData'>,
): Promise<void> {
  const now = master.now();
  await schedule(master, retirements, { ...retiree, done: [], round: 0, dueAt: now, expiresAt: now + 7 * DAY });
}
