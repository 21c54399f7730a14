const UNITS = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000 } as const;

/** Far beyond any real setting, and well inside what a `Date` can hold. */
const LONGEST = 36_500 * UNITS.d;

export class DurationError extends Error {
  override readonly name = 'DurationError';
}

/** Reads seconds, or a number with `s`, `m`, `h` or `d`, as milliseconds. */
export function parseDuration(time: string | number): number {
  const [, amount, unit] = /^(\d+(?:\.\d+)?|\.\d+) ?([smhd]?)$/.exec(String(time).trim()) ?? [];
  if (amount === undefined) {
    throw new DurationError(`'${time}' is not a time: give seconds, or a number with s, m, h or d, such as 90 or 10m`);
  }
  const ms = Math.round(Number(amount) * UNITS[(unit || 's') as keyof typeof UNITS]);
  if (ms > LONGEST) throw new DurationError(`'${time}' is more than 100 years`);
  return ms;
}

/** For people: the two largest units, such as `3d 4h`. */
export function formatDuration(ms: number): string {
  if (ms > 0 && ms < UNITS.s) return `${Math.round(ms)}ms`;
  const units = Object.entries(UNITS);
  const largest = units.findIndex(([, size]) => ms >= size);
  if (largest < 0) return '0s';
  let rest = ms;
  const parts: string[] = [];
  for (const [unit, size] of units.slice(largest, largest + 2)) {
    if (rest >= size) parts.push(`${Math.floor(rest / size)}${unit}`);
    rest %= size;
  }
  return parts.join(' ');
}
