/** A request to the master may have 4 MB. */
export const BATCH_BYTES = 3 * 1024 * 1024;

/** Groups items into requests of at most `most` items and `BATCH_BYTES`. */
export function batches<T>(items: readonly T[], sizeOf: (item: T) => number, most: number): T[][] {
  const all: T[][] = [];
  let bytes = 0;
  for (const item of items) {
    const last = all.at(-1);
    bytes += sizeOf(item);
    if (last && last.length < most && bytes <= BATCH_BYTES) last.push(item);
    else {
      all.push([item]);
      bytes = sizeOf(item);
    }
  }
  return all;
}
