import { setTimeout as sleep } from 'node:timers/promises';
import { cpuMs } from './resources.ts';

export interface Options {
  /** 1 for the full sizes. */
  scale: number;
}

export function scaled(count: number, { scale }: Options): number {
  return Math.ceil(count * scale);
}

export function percentile(values: readonly number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil(share * values.length) - 1] ?? Number.NaN;
}

export function median(values: readonly number[]): number {
  return percentile(values, 0.5);
}

export async function timed(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** Until the processes have used under a tenth of a core for half a second, so that no start-up work is counted. */
export async function settled(pids: readonly number[]): Promise<void> {
  for (let tries = 0; tries < 120; tries++) {
    const before = cpuMs(pids);
    await sleep(500);
    if (cpuMs(pids) - before < 50) return;
  }
  throw new Error('the master is still busy after a minute');
}

export function say(text: string): void {
  console.error(`${new Date().toISOString().slice(11, 19)} ${text}`);
}
