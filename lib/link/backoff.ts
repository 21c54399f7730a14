/** The pause before retry number `failures` (from 1). It is jittered, so that links do not come back in step. */
export function backoffMs(failures: number, firstMs: number, longestMs: number): number {
  return jittered(Math.min(longestMs, firstMs * 2 ** (failures - 1)));
}

export function jittered(ms: number): number {
  return ms * (0.5 + Math.random() / 2);
}
