/** What `minions` and `reap` both show of the reaper. */
import type { Pass } from '../master/reaping/reaper.ts';
import type { Cell } from './table.ts';
import { note, warn } from './terminal.ts';
import { timestamp } from './words.ts';

const COLOURS = { keep: 'green', probe: 'yellow', remove: 'red' } as const;

export function verdictCell(action: keyof typeof COLOURS): Cell {
  return { text: action, colour: COLOURS[action] };
}

export function warnOfPause(paused: Pass['paused']): void {
  if (!paused) return;
  warn(`Reaping is paused since ${timestamp(paused.since)}: ${paused.reason}`);
  note('If they are really gone, run `saltern reap --confirm`. Keep any of them with `saltern minions hold ID`.');
}
