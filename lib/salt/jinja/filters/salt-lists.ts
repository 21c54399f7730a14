/** Salt's filters for lists. Its `min`, `max` and `unique` replace Jinja's. */
import { randomInt } from 'node:crypto';
import { callMethod } from '../../python/attributes.ts';
import { define, type Native, type Natives } from '../../python/callable.ts';
import { contains, iterableOf, length, toList } from '../../python/collections.ts';
import { compare, sorted, truthy } from '../../python/compare.ts';
import { hashOf, isHashable } from '../../python/dicts.ts';
import { fail, unsupported } from '../../python/errors.ts';
import { isSetLike, PySet } from '../../python/iterables.ts';
import { checkItems, deeper } from '../../python/limits.ts';
import { toFloat } from '../../python/numbers.ts';
import { asIndex, isInt, isList, type Py, unmarked, wrongType } from '../../python/objects.ts';
import { add, divide } from '../../python/operators.ts';
import { Float } from '../../value.ts';

/** Salt treats a hashable value, such as a tuple, a string or the result of `map`, as a set, and any other as a list. */
export function hasHash(value: Py): boolean {
  return !(isList(value) || value instanceof Map || isSetLike(value));
}

const isSimple = (item: Py): boolean => typeof item === 'string' || isInt(item);

function distinct(items: Py[]): Py[] {
  const seen = new Set<string>();
  const kept: Py[] = [];
  const allSimple = items.every(isSimple);
  for (const item of items) {
    if (allSimple ? seen.size < seen.add(hashOf(item)).size : !contains(kept, item)) kept.push(item);
  }
  return kept;
}

const among = (items: Py, others: Py, present: boolean): Py[] =>
  toList(items).filter((item) => contains(others, item) === present);

const hashable = (value: Py): Py[] =>
  toList(value).map((item) => (isHashable(item) ? item : wrongType(item, 'a hashable value')));

function setOperation(operate: (a: Py, b: Py) => Py[]): Native {
  return define('lst1 lst2', (a, b) =>
    hasHash(a) && hasHash(b) ? new PySet(operate(hashable(a), hashable(b)), true) : distinct(operate(a, b)),
  );
}

function extreme(sign: number): Native {
  return define('obj', (value) => {
    const items = toList(value);
    if (items.length === 0) fail('an empty sequence has no min or max');
    return items.reduce((best, item) => (compare(item, best) * sign > 0 ? item : best));
  });
}

const isIter = (value: Py): boolean => typeof unmarked(value) !== 'string' && iterableOf(value) !== undefined;

function flatten(data: Py, levels: Py = null, keepNulls: Py = false): Py {
  const flat: Py[] = [];
  const seen = new Set<Py>();
  function visit(items: Py, left: number, depth: number): void {
    if (seen.size === seen.add(items).size) fail('flatten met the same list twice, which Salt takes for a cycle');
    for (const item of toList(items)) {
      if (!truthy(keepNulls) && contains([null, 'None', 'null'], item)) continue;
      if (isIter(item) && left >= 1) visit(item, left - 1, deeper(depth));
      else checkItems(flat.push(item));
    }
  }
  visit(data, levels === null ? Number.POSITIVE_INFINITY : asIndex(levels), 0);
  return flat;
}

function sample(value: Py, size: Py, seed: Py = null): Py {
  if (seed !== null) unsupported('a random filter with a seed');
  const pool = value instanceof Map ? wrongType(value, 'a sequence') : toList(value);
  if (asIndex(size) < 0 || asIndex(size) > length(value)) fail('the sample is larger than the sequence, or negative');
  return sorted(pool, () => randomInt(2 ** 47)).slice(0, asIndex(size));
}

const exactly = (items: Py, amount: Py = 1): boolean =>
  toList(items).filter(truthy).length === Math.max(asIndex(amount), 0);

export const SALT_LIST_FILTERS: Natives = {
  avg: define('lst', (items) =>
    hasHash(items)
      ? new Float(toFloat(items) ?? wrongType(items, 'a list or a number'))
      : divide(toList(items).reduce(add, 0), length(items)),
  ),
  compare_lists: define('old new', (old, now) => {
    const changes = Object.entries({ new: among(now, old, false), old: among(old, now, false) });
    return new Map(changes.filter(([, items]) => items.length > 0));
  }),
  difference: setOperation((a, b) => among(a, b, false)),
  exactly_n_true: define('iterable amount?', exactly),
  exactly_one_true: define('iterable', exactly),
  flatten: define('data levels? preserve_nulls?', flatten),
  intersect: setOperation((a, b) => among(a, b, true)),
  is_iter: define('thing', isIter),
  is_list: define('value', isList),
  max: extreme(1),
  min: extreme(-1),
  random_sample: define('value size seed?', sample),
  random_shuffle: define('value seed?', (value, seed) => sample(value, length(value), seed)),
  sequence: define('data', (value) =>
    Array.isArray(value) || value instanceof Map || value instanceof PySet ? value : [value],
  ),
  sorted_ignorecase: define('to_sort', (items) => sorted(toList(items), (item) => callMethod(item, 'lower'))),
  substring_in_list: define('string_to_search_for list_to_search', (wanted, items) =>
    toList(items).some((item) => contains(item, wanted)),
  ),
  symmetric_difference: setOperation((a, b) => among(add(a, b), among(a, b, true), false)),
  union: setOperation((a, b) => toList(add(a, b))),
  unique: define('values', (items) => (hasHash(items) ? new PySet(toList(items)) : distinct(toList(items)))),
};
