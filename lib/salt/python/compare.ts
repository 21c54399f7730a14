import { Extension, Float } from '../value.ts';
import { lookUp } from './dicts.ts';
import { fail, unsupported } from './errors.ts';
import { deeper, spend, spendOnText } from './limits.ts';
import { assertDefined, isNumber, isTuple, magnitude, type Py, PyObject, typeName, unmarked } from './objects.ts';

export function truthy(value: Py): boolean {
  if (typeof value !== 'object' || value === null) return Boolean(value);
  if (value instanceof Map) return value.size > 0;
  if (value instanceof Float) return value.value !== 0;
  if (value instanceof PyObject) return value.truthy();
  return value instanceof Extension || value.length > 0;
}

export function equals(left: Py, right: Py, depth = 0): boolean {
  const a = unmarked(left);
  const b = unmarked(right);
  if (typeof a === 'string' && typeof b === 'string') {
    if (a.length === b.length) spendOnText(a.length);
    return a === b;
  }
  if (a instanceof PyObject) return a.equals(b);
  if (b instanceof PyObject) return b.equals(a);
  if (isNumber(a) && isNumber(b)) return order(magnitude(a), magnitude(b)) === 0;
  if (a === b) return true;
  if (Array.isArray(a)) {
    if (!Array.isArray(b) || a.length !== b.length || isTuple(a) !== isTuple(b)) return false;
    return a.every((item, index) => equals(item, b[index] as Py, deeper(depth)));
  }
  if (a instanceof Map) {
    if (!(b instanceof Map) || a.size !== b.size) return false;
    for (const [key, item] of a) {
      const other = lookUp(b, key);
      if (other === undefined || !equals(item, other, deeper(depth))) return false;
    }
    return true;
  }
  if (a instanceof Uint8Array) return b instanceof Uint8Array && compare(a, b) === 0;
  return a instanceof Extension && b instanceof Extension && a.type === b.type && equals(a.data, b.data);
}

/** Negative, zero or positive; NaN when a float is. Throws for values that Python cannot order. */
export function compare(left: Py, right: Py, depth = 0): number {
  const a = unmarked(left);
  const b = unmarked(right);
  if (typeof a === 'string' && typeof b === 'string') return compareText(a, b);
  if (isNumber(a) && isNumber(b)) return order(magnitude(a), magnitude(b));
  if (Array.isArray(a) && Array.isArray(b) && isTuple(a) === isTuple(b)) {
    const shared = Math.min(a.length, b.length);
    for (let index = 0; index < shared; index++) {
      const [x, y] = [a[index] as Py, b[index] as Py];
      if (!equals(x, y, deeper(depth))) return compare(x, y, depth + 1);
    }
    return a.length - b.length;
  }
  if (a instanceof Uint8Array && b instanceof Uint8Array) {
    spendOnText(a.length);
    return Buffer.compare(a, b);
  }
  assertDefined(a);
  assertDefined(b);
  if (a instanceof PyObject && b instanceof PyObject) unsupported(`ordering a ${a.type} and a ${b.type}`);
  return fail(`cannot order '${typeName(a)}' and '${typeName(b)}'`);
}

function order(a: number | bigint, b: number | bigint): number {
  if (a < b) return -1;
  if (a > b) return 1;
  return a <= b ? 0 : Number.NaN;
}

/** By code point. JavaScript's own order, by UTF-16 unit, puts emoji before U+FFFF. */
function compareText(a: string, b: string): number {
  spendOnText(a.length + b.length);
  let index = 0;
  while (index < a.length && a.charCodeAt(index) === b.charCodeAt(index)) index++;
  return (a.codePointAt(index) ?? -1) - (b.codePointAt(index) ?? -1);
}

export function sorted<T>(items: readonly T[], key: (item: T) => Py, reverse = false): T[] {
  const keyed = items.map((item) => ({ item, key: key(item) }));
  keyed.sort((a, b) => {
    spend(0.25);
    return reverse ? compare(b.key, a.key) : compare(a.key, b.key);
  });
  return keyed.map(({ item }) => item);
}
