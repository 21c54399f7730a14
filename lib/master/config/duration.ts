import { UNITS } from '../time.ts';

/** Far beyond any real setting, and well inside what a `Date` can hold. */
const LONGEST = 36_500 * UNITS.d;

/** Reads seconds, or a number with `s`, `m`, `h` or `d`, as milliseconds. */
export function parseDuration(time: string | number): number {
  const [, amount, unit] = /^(\d+(?:\.\d+)?|\.\d+) ?([smhd]?)$/.exec(String(time).trim()) ?? [];
  if (amount === undefined) {
    throw new Error(`'${time}' is not a time: give seconds, or a number with s, m, h or d, such as 90 or 10m`);
  }
  const ms = Math.round(Number(amount) * UNITS[(unit || 's') as keyof typeof UNITS]);
  if (ms > LONGEST) throw new Error(`'${time}' is more than 100 years`);
  return ms;
}
