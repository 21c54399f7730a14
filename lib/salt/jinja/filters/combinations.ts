/** The functions of Python's `itertools` that Salt offers as filters. */
import { define, type Native, type Natives, variadic } from '../../python/callable.ts';
import { toList } from '../../python/collections.ts';
import { truthy } from '../../python/compare.ts';
import { fail } from '../../python/errors.ts';
import { PyIterator } from '../../python/iterables.ts';
import { deeper, spend } from '../../python/limits.ts';
import { asIndex, type Py, tuple } from '../../python/objects.ts';
import { refusingUndefined } from './serialising.ts';

/** Every way to pick one item from each pool in turn, where `allowed` judges a position by those already picked. */
function* picks(
  pools: (place: number) => Py[],
  size: number,
  allowed: (position: number, picked: number[]) => boolean,
  picked: number[] = [],
): Generator<Py> {
  spend(picked.length);
  if (picked.length === size) {
    yield tuple(picked.map((position, place) => pools(place)[position] as Py));
    return;
  }
  for (const position of pools(picked.length).keys()) {
    deeper(picked.length);
    if (allowed(position, picked)) yield* picks(pools, size, allowed, [...picked, position]);
  }
}

const natural = (value: Py): number => (asIndex(value) < 0 ? fail('a count cannot be negative') : asIndex(value));

function arrangements(signature: string, allowed: (position: number, picked: number[]) => boolean): Native {
  return define(signature, (items, size = null) => {
    const pool = toList(items);
    const count = size === null && signature.endsWith('?') ? pool.length : natural(size);
    return new PyIterator(picks(() => pool, count, allowed));
  });
}

/** Takes one keyword out before the rest are refused. */
function withKeyword(name: string, fallback: Py, body: (lists: Py[][], option: Py) => Iterable<Py>): Native {
  return (args, kwargs) => {
    const rest = new Map(kwargs);
    const option = rest.delete(name) ? (kwargs.get(name) as Py) : fallback;
    return variadic((all) => new PyIterator(body(all.map(toList), option)))(args, rest);
  };
}

function* rows(lists: Py[][], count: number, fill: Py): Generator<Py> {
  for (let index = 0; index < count; index++) {
    spend(lists.length);
    yield tuple(lists.map((list) => (index < list.length ? (list[index] as Py) : fill)));
  }
}

const lengths = (lists: Py[][]): number[] => lists.map((list) => list.length);

export const COMBINATION_FILTERS: Natives = refusingUndefined({
  combinations: arrangements('iterable r', (position, picked) => position > (picked.at(-1) ?? -1)),
  combinations_with_replacement: arrangements('iterable r', (position, picked) => position >= (picked.at(-1) ?? 0)),
  compress: define('data selectors', (data, selectors) => {
    const [items, flags] = [toList(data), toList(selectors)];
    return new PyIterator(items.filter((_, index) => truthy(flags[index] ?? null)));
  }),
  permutations: arrangements('iterable r?', (position, picked) => !picked.includes(position)),
  product: withKeyword('repeat', 1, (lists, repeat) =>
    picks(
      (place) => lists[place % lists.length] as Py[],
      lists.length * natural(repeat),
      () => true,
    ),
  ),
  zip: withKeyword('strict', false, (lists, strict) => {
    if (truthy(strict) && new Set(lengths(lists)).size > 1) fail('the arguments of zip differ in length');
    return rows(lists, Math.min(...lengths(lists)), null);
  }),
  zip_longest: withKeyword('fillvalue', null, (lists, fill) => rows(lists, Math.max(...lengths(lists)), fill)),
});
