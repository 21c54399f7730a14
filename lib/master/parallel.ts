import pMap from 'p-map';

/** Below the SDK's 50 sockets, so that one request cannot queue behind itself. */
const CONCURRENCY = 16;

export function inParallel<T, R>(items: Iterable<T>, act: (item: T) => Promise<R>): Promise<R[]> {
  return pMap(items, act, { concurrency: CONCURRENCY });
}

export function chunks<T>(items: readonly T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, n) => items.slice(n * size, (n + 1) * size));
}

export function groupBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}
