import { spread } from '../store/kind.ts';

/** Each name has its own moment in the period, so a fleet that was keyed together does not rotate together. */
export function nextRotationAt(name: string, keyAt: number, periodMs: number): number | undefined {
  if (periodMs <= 0) return undefined;
  const phase = Math.floor((spread(`rotation ${name}`) / 2 ** 32) * periodMs);
  return phase + (Math.floor((keyAt - phase) / periodMs) + 1) * periodMs;
}

export function isRotationDue(name: string, keyAt: number, periodMs: number, now: number): boolean {
  return (nextRotationAt(name, keyAt, periodMs) ?? Number.POSITIVE_INFINITY) <= now;
}
