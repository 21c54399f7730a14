export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

export const UNITS = { d: DAY, h: HOUR, m: MINUTE, s: SECOND } as const;

/** `first`, doubled once for each earlier time, up to `most`. */
export function backoff(earlier: number, first: number, most: number): number {
  return Math.min(most, first * 2 ** earlier);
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

/** As Salt writes `_stamp`: UTC, in microseconds, with no zone. */
export function stamp(time: number): string {
  return `${new Date(time).toISOString().slice(0, -1)}000`;
}
