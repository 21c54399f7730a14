/** Python's protocols for containers: iteration, length, membership and subscripts. */
import { equals } from './compare.ts';
import { lookUp, setItem } from './dicts.ts';
import { fail } from './errors.ts';
import { checkItems, spend, spendOnSearch, spendOnText } from './limits.ts';
import {
  asIndex,
  assertDefined,
  asText,
  isInt,
  isTuple,
  Markup,
  type Py,
  type PyDict,
  PyObject,
  tuple,
  typeName,
  unmarked,
} from './objects.ts';
import { codePoints } from './strings.ts';

export function iterableOf(given: Py): Iterable<Py> | undefined {
  const value = unmarked(given);
  if (Array.isArray(value) || typeof value === 'string' || value instanceof Uint8Array) return value;
  if (value instanceof Map) return keysOf(value);
  return value instanceof PyObject ? value.iterate() : undefined;
}

export function* keysOf(dict: PyDict): Generator<Py> {
  const { size } = dict;
  for (const key of dict.keys()) {
    yield key;
    if (dict.size !== size) fail('dictionary changed size during iteration');
  }
}

export function iterate(value: Py): Iterable<Py> {
  return iterableOf(value) ?? fail(`'${typeName(value)}' object is not iterable`);
}

export function collect(items: Iterable<Py>): Py[] {
  const list: Py[] = [];
  spend(1);
  for (const item of items) {
    spend(1);
    checkItems(list.push(item));
  }
  return list;
}

export function toList(value: Py): Py[] {
  return collect(iterate(value));
}

export function unpack(value: Py, count: number): Py[] {
  const items = Array.isArray(value) ? value : toList(value);
  if (items.length === count) return items;
  return fail(`${items.length > count ? 'too many' : 'not enough'} values to unpack (expected ${count})`);
}

/** Python's `dict.update`, which takes a dict or pairs. */
export function updateDict(dict: PyDict, source: Py): PyDict {
  const pairs = source instanceof Map ? source : toList(source).map((pair) => unpack(pair, 2));
  for (const [key, value] of pairs) setItem(dict, key as Py, value as Py);
  return dict;
}

export function lengthOf(given: Py): number | undefined {
  const value = unmarked(given);
  if (typeof value === 'string') return codePoints(value).length;
  if (Array.isArray(value) || value instanceof Uint8Array) return value.length;
  if (value instanceof Map) return value.size;
  return value instanceof PyObject ? value.length() : undefined;
}

export function length(value: Py): number {
  return lengthOf(value) ?? fail(`object of type '${typeName(value)}' has no len()`);
}

export function contains(given: Py, item: Py): boolean {
  const container = unmarked(given);
  if (typeof container === 'string') {
    spendOnText(container.length);
    spendOnSearch(container, asText(item));
    return container.includes(asText(item));
  }
  if (container instanceof Map) return lookUp(container, item) !== undefined;
  if (container instanceof Uint8Array) {
    spendOnText(container.length);
    if (item instanceof Uint8Array) spendOnSearch(container, item);
    return Buffer.from(container).includes(item instanceof Uint8Array ? Buffer.from(item) : asIndex(item));
  }
  const answer = container instanceof PyObject ? container.contains(item) : undefined;
  if (answer !== undefined) return answer;
  for (const member of iterate(container)) {
    spend(0.125);
    if (equals(member, item)) return true;
  }
  return false;
}

/** `value[key]`, or undefined where Python raises TypeError or LookupError. */
export function itemOf(value: Py, key: Py): Py | undefined {
  if (value instanceof Map) return Array.isArray(key) && !isTuple(key) ? undefined : dictItem(value, key);
  if (value instanceof Markup) {
    const char = itemOf(value.text, key);
    return typeof char === 'string' ? new Markup(char) : undefined;
  }
  if (value instanceof PyObject) return value.item(key);
  if (!isInt(key)) return undefined;
  if (typeof value === 'string') return codePoints(value).at(Number(key));
  return Array.isArray(value) || value instanceof Uint8Array ? value.at(Number(key)) : undefined;
}

function dictItem(dict: PyDict, key: Py): Py | undefined {
  return key instanceof Map ? undefined : lookUp(dict, key);
}

export function slice(value: Py, start: Py, stop: Py, step: Py): Py {
  const stride = step === null ? 1 : asIndex(step);
  if (stride === 0) fail('slice step cannot be zero');

  function pick<T>(items: ArrayLike<T>): T[] {
    const [lowest, highest] = stride > 0 ? [0, items.length] : [-1, items.length - 1];
    const bound = (given: Py, otherwise: number): number => {
      if (given === null) return otherwise;
      const index = asIndex(given);
      return index < 0 ? Math.max(index + items.length, lowest) : Math.min(index, highest);
    };
    const from = bound(start, stride > 0 ? lowest : highest);
    const count = Math.max(Math.ceil((bound(stop, stride > 0 ? highest : lowest) - from) / stride), 0);
    spend(typeof items === 'string' ? count / 4 : count);
    const picked: T[] = [];
    for (let index = 0; index < count; index++) picked.push(items[from + index * stride] as T);
    return picked;
  }

  if (typeof value === 'string') return pick(codePoints(value)).join('');
  if (value instanceof Markup) return new Markup(pick(codePoints(value.text)).join(''));
  if (value instanceof Uint8Array) return Uint8Array.from(pick(value));
  if (Array.isArray(value)) return isTuple(value) ? tuple(pick(value)) : pick(value);
  assertDefined(value);
  return fail(`slicing a ${typeName(value)} is not supported`);
}
