/** A stretch of time, from its first member to its second. */
export type Span = [from: number, to: number];

/** Sorted, with those that touch made one. */
export function merged(spans: readonly Span[]): Span[] {
  const result: Span[] = [];
  for (const [from, to] of [...spans].sort((a, b) => a[0] - b[0])) {
    const last = result.at(-1);
    if (last && from <= last[1]) last[1] = Math.max(last[1], to);
    else result.push([from, to]);
  }
  return result;
}

const MAX_SPANS = 40;

/** To keep the list short, the two closest are joined, which can only excuse more. */
export function withSpan(spans: readonly Span[], span: Span, forgetBefore: number): Span[] {
  const result = merged([...spans, span]);
  while (result.length > 1 && (result[1] as Span)[1] < forgetBefore) result.shift();
  while (result.length > MAX_SPANS) {
    const gaps = result.slice(1).map(([from], n) => from - (result[n] as Span)[1]);
    const n = gaps.indexOf(Math.min(...gaps));
    result.splice(n, 2, [(result[n] as Span)[0], (result[n + 1] as Span)[1]]);
  }
  return result;
}

/** The time from `from` to `to` that lies outside the spans. */
export function timeOutside(spans: readonly Span[], from: number, to: number): number {
  const inside = merged(spans).reduce(
    (sum, span) => sum + Math.max(0, Math.min(to, span[1]) - Math.max(from, span[0])),
    0,
  );
  return Math.max(0, to - from - inside);
}

export function touches(spans: readonly Span[], from: number, to: number): boolean {
  return spans.some((span) => span[0] < to && span[1] > from);
}
