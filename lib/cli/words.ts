import { formatDuration } from '../master/time.ts';
import { splitKeywords } from '../salt/arguments.ts';
import { repr, str } from '../salt/python/text.ts';
import type { Value } from '../salt/value.ts';

/** `1 minion`, `2 minions`. */
export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? '' : 's'}`;
}

/** `3m ago`, `in 2d 4h`. */
export function relativeTime(at: number, now = Date.now()): string {
  if (Math.abs(at - now) < 1000) return 'now';
  return at < now ? `${formatDuration(now - at)} ago` : `in ${formatDuration(at - now)}`;
}

/** ISO 8601 in UTC, to the second. */
export function timestamp(at: number): string;
export function timestamp(at: number | undefined): string | undefined;
export function timestamp(at: number | undefined): string | undefined {
  return at === undefined ? undefined : `${new Date(at).toISOString().slice(0, 19)}Z`;
}

/** The first few names, and how many are left. */
export function someOf(names: readonly string[], most = 10): string {
  const shown = names.slice(0, most).join(', ');
  return names.length > most ? `${shown} and ${names.length - most} more` : shown;
}

export function shortened(text: string, most: number): string {
  return text.length > most ? `${text.slice(0, most - 3)}...` : text;
}

/** A call as Python would write it. */
export function callText(fun: string, arg: readonly Value[]): string {
  const { positional, keywords } = splitKeywords(arg);
  const named = [...keywords].map(([name, value]) => `${str(name)}=${repr(value)}`);
  return `${fun}(${[...positional.map((value) => repr(value)), ...named].join(', ')})`;
}
