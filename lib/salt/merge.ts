/** Salt's ways to merge two dicts. */
import { equals } from './python/compare.ts';
import { type Dict, isDict, type Value } from './value.ts';

export const MERGE_STRATEGIES = ['smart', 'recurse', 'overwrite', 'aggregate', 'list', 'none'] as const;
export type MergeStrategy = (typeof MERGE_STRATEGIES)[number];

/** As Python's: what is shared within the value, such as a YAML anchor, is shared within the copy. */
export function deepCopy<T extends Value>(value: T, copies = new Map<Value, Value>()): T {
  if (!isDict(value) && !Array.isArray(value)) return value;
  const known = copies.get(value);
  if (known) return known as T;
  // A template's tuples and ordered dicts are subclasses.
  const copy = new (value.constructor as new () => Dict | Value[])();
  copies.set(value, copy);
  for (const [key, member] of value.entries()) {
    if (isDict(copy)) copy.set(key, deepCopy(member, copies));
    else copy.push(deepCopy(member, copies));
  }
  return copy as T;
}

/** Merges `changes` deeply into `target`, and returns it. */
export function update(target: Dict, changes: Dict, mergeLists = false): Dict {
  for (const [key, value] of changes) {
    const present = target.get(key);
    if (isDict(present) && isDict(value)) {
      update(present, value, mergeLists);
    } else if (mergeLists && Array.isArray(present) && Array.isArray(value)) {
      target.set(key, union(deepCopy(present), value));
    } else {
      target.set(key, value);
    }
  }
  return target;
}

export function merge(base: Dict, changes: Dict, strategy: MergeStrategy = 'smart', mergeLists = false): Dict {
  switch (strategy) {
    case 'list':
      return new Map(
        [...base].map(([key, value]) => [key, changes.has(key) ? [value, changes.get(key) ?? null] : value]),
      );
    case 'overwrite':
      return deepCopy(new Map([...base, ...changes]));
    case 'aggregate':
      // It goes deeper only under the tags of the yamlex renderer, which is not supported.
      return new Map([...base, ...changes]);
    default:
      return update(deepCopy(base), changes, mergeLists && strategy !== 'none');
  }
}

export function union(first: Value[], second: Value[]): Value[] {
  return [...first, ...second.filter((item) => !first.some((member) => equals(member, item)))];
}
