import { isUtf8 } from 'node:buffer';
import { str } from '../python/text.ts';
import { type Dict, Float, isDict, type Value } from '../value.ts';

export function mapScalars(value: Value, change: (scalar: Value) => Value): Value {
  if (Array.isArray(value)) return value.map((item) => mapScalars(item, change));
  if (!isDict(value)) return change(value);
  return new Map([...value].map(([key, item]) => [mapScalars(key, change), mapScalars(item, change)]));
}

/** Salt shows bytes as text wherever they are UTF-8. */
export function decoded(value: Value): Value {
  return mapScalars(value, (item) =>
    item instanceof Uint8Array && isUtf8(item) ? Buffer.from(item).toString() : item,
  );
}

function numberOf(value: Value): number | bigint | undefined {
  if (value instanceof Float) return value.value;
  if (typeof value === 'boolean') return Number(value);
  return typeof value === 'number' || typeof value === 'bigint' ? value : undefined;
}

/** By key: as numbers if all are, else as text. */
export function sortedEntries(dict: Dict): [Value, Value][] {
  const numeric = [...dict.keys()].every((key) => numberOf(key) !== undefined);
  return [...dict]
    .map((entry) => ({ entry, rank: (numeric ? numberOf(entry[0]) : undefined) ?? str(entry[0]) }))
    .sort((a, b) => Number(a.rank > b.rank) - Number(a.rank < b.rank))
    .map(({ entry }) => entry);
}
