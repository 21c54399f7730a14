export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** `first`, doubled once for each earlier time, up to `most`. */
export function backoff(earlier: number, first: number, most: number): number {
  return Math.min(most, first * 2 ** earlier);
}

/** A length of time for a person to read, in its largest whole unit: `45s`, `12m`, `3d`. */
export function spoken(ms: number): string {
  if (ms < 2 * MINUTE) return `${Math.round(ms / SECOND)}s`;
  if (ms < 2 * HOUR) return `${Math.round(ms / MINUTE)}m`;
  return ms < 2 * DAY ? `${Math.round(ms / HOUR)}h` : `${Math.round(ms / DAY)}d`;
}

/** As Salt writes `_stamp`: UTC, in microseconds, with no zone. */
export function stamp(time: number): string {
  return `${new Date(time).toISOString().slice(0, -1)}000`;
}
