/** What the schedules ask of AWS when nothing happens. */
import { setTimeout as sleep } from 'node:timers/promises';
import { startSaltern } from '../rig/masters.ts';
import { say } from '../rig/measure.ts';
import { type Summary, summary } from '../rig/summary.ts';

/** Long enough for the caches to expire between two ticks, as they do between two minutes. */
const TICK_SECONDS = 2;
const TICKS = 3;

export async function idle(): Promise<{ ticks: number; usage: Summary }> {
  say('idle');
  const saltern = await startSaltern({ tick: TICK_SECONDS });
  await sleep(750 * TICK_SECONDS);
  await saltern.ask('usage');
  await sleep(1000 * TICK_SECONDS * TICKS);
  const usage = summary(await saltern.ask('usage'));
  return { ticks: usage.invocations.sweep ?? 0, usage };
}
