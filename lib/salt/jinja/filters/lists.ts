/** Jinja's filters for lists. */
import { randomInt } from 'node:crypto';
import { namedTuple } from '../../python/attributes.ts';
import { define, type Natives } from '../../python/callable.ts';
import { itemOf, iterate, length, toList } from '../../python/collections.ts';
import { equals, sorted, truthy } from '../../python/compare.ts';
import { fail } from '../../python/errors.ts';
import { PyIterator, PySet } from '../../python/iterables.ts';
import { joinText, spend, spendOnText } from '../../python/limits.ts';
import { asIndex, Markup, type Py, unmarked, wrongType } from '../../python/objects.ts';
import { add, multiply } from '../../python/operators.ts';
import { reverseText } from '../../python/strings.ts';
import { str } from '../../python/text.ts';
import { getItem, Undefined } from '../undefined.ts';

/** Follows a path such as `address.lines.0`. */
export function attributeGetter(attribute: Py, fallback: Py = null): (item: Py) => Py {
  const name = unmarked(attribute);
  const given = name === null ? [] : [name];
  const path =
    typeof name === 'string' ? name.split('.').map((part) => (/^\d+$/.test(part) ? Number(part) : part)) : given;
  return (item) =>
    path.reduce((owner: Py, key) => {
      const found = getItem(owner, key);
      return fallback !== null && found instanceof Undefined ? fallback : found;
    }, item);
}

export function sortKey(value: Py, caseSensitive: Py): Py {
  const text = unmarked(value);
  if (typeof text !== 'string' || truthy(caseSensitive)) return value;
  spendOnText(text.length);
  return text.toLowerCase();
}

const noItem = (which: string): Undefined => new Undefined(() => `there is no ${which} item: the sequence is empty`);

function sort(items: Py, reverse: Py = false, caseSensitive: Py = false, attribute: Py = null): Py {
  const getters = (typeof attribute === 'string' ? attribute.split(',') : [attribute]).map((one) =>
    attributeGetter(one),
  );
  const key = (item: Py): Py => getters.map((get) => sortKey(get(item), caseSensitive));
  return sorted(toList(items), key, asIndex(reverse) !== 0);
}

function groupBy(items: Py, attribute: Py, fallback: Py = null, caseSensitive: Py = false): Py {
  const get = attributeGetter(attribute, fallback);
  const key = (item: Py): Py => sortKey(get(item), caseSensitive);
  const groups: Py[][] = [];
  for (const item of sorted(toList(items), key)) {
    const group = groups.at(-1);
    if (group && equals(key(group[0] as Py), key(item))) group.push(item);
    else groups.push([item]);
  }
  return groups.map((list) => namedTuple({ grouper: get(list[0] as Py), list }));
}

function* batch(items: Py, size: Py, fill: Py = null): Generator<Py> {
  let row: Py[] = [];
  for (const item of iterate(items)) {
    spend(1);
    if (equals(row.length, size)) {
      yield row;
      row = [];
    }
    row.push(item);
  }
  if (row.length > 0) yield fill === null ? row : add(row, multiply([fill], asIndex(size) - row.length));
}

function* columns(items: Py, slices: Py, fill: Py = null): Generator<Py> {
  const list = toList(items);
  const count = asIndex(slices) || fail('division by zero');
  const [size, longer] = [Math.floor(list.length / count), list.length % count];
  for (let index = 0; index < count; index++) {
    const start = index * size + Math.min(index, longer);
    const column = list.slice(start, start + size + (index < longer ? 1 : 0));
    yield fill !== null && index >= longer ? [...column, fill] : column;
  }
}

function reverse(value: Py): Py {
  if (typeof value === 'string') return reverseText(value);
  if (value instanceof Markup) return new Markup(reverseText(value.text));
  const items = toList(value).reverse();
  return isReversible(value) ? new PyIterator(items, 'reverse iterator') : items;
}

function isReversible(value: Py): boolean {
  return !(value instanceof PyIterator || value instanceof PySet);
}

function last(value: Py): Py {
  if (!isReversible(value)) wrongType(value, 'a sequence (apply |list first)');
  const found = Array.isArray(value) || value instanceof Markup ? itemOf(value, -1) : toList(value).at(-1);
  return found === undefined ? noItem('last') : found;
}

const count = define('obj /', length);

export const LIST_FILTERS: Natives = {
  batch: define('value linecount fill_with?', (items, size, fill) => new PyIterator(batch(items, size, fill))),
  count,
  first: define('seq', (items) => {
    for (const item of iterate(items)) return item;
    return noItem('first');
  }),
  groupby: define('value attribute default? case_sensitive?', groupBy),
  join: define('value d? attribute?', (items, separator = '', attribute = null) =>
    joinText(toList(items).map(attributeGetter(attribute)).map(str), str(separator)),
  ),
  last: define('seq', last),
  length: count,
  list: define('value', toList),
  random: define('seq', (items) => {
    if (length(items) === 0) return noItem('random');
    const found = itemOf(items, randomInt(length(items)));
    return found === undefined ? wrongType(items, 'a sequence') : found;
  }),
  reverse: define('value', reverse),
  slice: define('value slices fill_with?', (items, slices, fill) => new PyIterator(columns(items, slices, fill))),
  sort: define('value reverse? case_sensitive? attribute?', sort),
  sum: define('iterable attribute? start?', (items, attribute = null, start = 0) => {
    if (typeof unmarked(start) === 'string') fail('sum cannot add strings; use join');
    return toList(items).map(attributeGetter(attribute)).reduce(add, start);
  }),
};
