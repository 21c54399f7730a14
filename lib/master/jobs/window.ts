import type { Job, Page } from './job.ts';

/** So that one step ends well inside its lease. */
const MAX_STARTS = 250;

export interface Starts {
  positions: number[];
  /** If set, they are recorded as skipped, for this reason. */
  skipped?: string;
  /** Whether more could start at once. */
  more: boolean;
}

/** Which of a page's waiting minions are next. A slow minion keeps its slot until it ends or times out. */
export function planStarts({ next, end, active, errors }: Page, { window, maxErrors, cancelled }: Job): Starts {
  const hasStopped = !cancelled && maxErrors !== undefined && errors > maxErrors;
  const room =
    hasStopped || cancelled || window === undefined ? end - next : Math.min(end - next, window - active.length);
  return {
    positions: Array.from({ length: Math.max(0, Math.min(room, MAX_STARTS)) }, (_, n) => next + n),
    more: room > MAX_STARTS,
    ...(hasStopped && { skipped: `the run stopped after ${errors} ${errors === 1 ? 'failure' : 'failures'}` }),
  };
}

export const MAX_WINDOW = 5000;

/** `-b`: a number of minions, or a share such as `10%`, which Salt rounds down but never to none. */
export function windowOf(batch: number | string, count: number): number {
  const size =
    typeof batch === 'number' ? batch : batch.endsWith('%') ? (Number.parseFloat(batch) / 100) * count : Number(batch);
  return Math.min(MAX_WINDOW, Math.max(1, Math.floor(size)));
}
