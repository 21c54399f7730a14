import { define, type Native, type Natives } from './callable.ts';
import { toList, updateDict } from './collections.ts';
import { equals, sorted, truthy } from './compare.ts';
import { deleteItem, lookUp, setItem } from './dicts.ts';
import { fail, unsupported } from './errors.ts';
import { DictView } from './iterables.ts';
import { checkItems, spend } from './limits.ts';
import { asIndex, type Kwargs, OrderedDict, type Py, type PyDict, tuple } from './objects.ts';
import { repr } from './text.ts';

function onList(signature: string, body: (list: Py[], ...args: Py[]) => Py): Native {
  return define(`self ${signature}`, (self, ...args) => body(self as Py[], ...args));
}

/** A method that changes its list and returns None. */
function changeList(signature: string, change: (list: Py[], ...args: Py[]) => unknown): Native {
  return onList(signature, (list, ...args) => {
    change(list, ...args);
    checkItems(list.length);
    return null;
  });
}

function onDict(signature: string, body: (dict: PyDict, ...args: Py[]) => Py): Native {
  return define(`self ${signature} /`, (self, ...args) => body(self as PyDict, ...args));
}

function positionOf(list: Py[], wanted: Py, start = 0, stop = list.length): number {
  const from = start < 0 ? Math.max(start + list.length, 0) : start;
  spend(list.length / 8);
  const index = list.slice(from, stop).findIndex((item) => equals(item, wanted));
  return index < 0 ? fail('the value is not in the list') : from + index;
}

function splice(list: Py[], index: number, removed: number, ...added: Py[]): Py[] {
  spend(index >= list.length - 1 ? 0 : list.length / 64);
  return list.splice(index, removed, ...added);
}

export const TUPLE_METHODS: Natives = {
  count: onList('value /', (list, wanted) => toList(list).filter((item) => equals(item, wanted)).length),
  index: onList('value start? stop? /', (list, wanted, start = 0, stop = list.length) =>
    positionOf(list, wanted, asIndex(start), asIndex(stop)),
  ),
};

export const LIST_METHODS: Natives = {
  ...TUPLE_METHODS,
  append: changeList('object /', (list, item) => list.push(item)),
  clear: changeList('', (list) => list.splice(0)),
  copy: onList('', toList),
  extend: changeList('iterable /', (list, items) => toList(items).map((item) => list.push(item))),
  insert: changeList('index object /', (list, index, item) => splice(list, asIndex(index), 0, item)),
  pop: onList('index? /', (list, given = list.length - 1) => {
    const index = asIndex(given);
    return list.at(index) === undefined ? fail('pop index out of range') : (splice(list, index, 1)[0] as Py);
  }),
  remove: changeList('value /', (list, item) => splice(list, positionOf(list, item), 1)),
  reverse: changeList('', (list) => spend(list.reverse().length / 8)),
  sort: changeList('* key? reverse?', (list, key = null, reverse = false) => {
    if (key !== null) unsupported('list.sort with a key (use the sort filter)');
    return sorted(list, (item) => item, truthy(asIndex(reverse))).map((item, index) =>
      list.fill(item, index, index + 1),
    );
  }),
};

/** Python's `dict(source, **kwargs)` and `dict.update(source, **kwargs)`. */
export function fillDict(dict: PyDict, sources: Py[], kwargs: Kwargs): PyDict {
  if (sources.length > 1) fail(`expected at most 1 argument, got ${sources.length}`);
  for (const source of sources) updateDict(dict, source);
  for (const [name, value] of kwargs) setItem(dict, name, value);
  return dict;
}

export const DICT_METHODS: Natives = {
  clear: onDict('', (dict) => {
    for (const key of [...dict.keys()]) deleteItem(dict, key);
    return null;
  }),
  copy: onDict('', (dict) => updateDict(dict instanceof OrderedDict ? new OrderedDict() : new Map(), dict)),
  fromkeys: onDict('iterable value?', (_, keys, value = null) => {
    const pairs = toList(keys).map((key) => [key, value]);
    return updateDict(new Map(), pairs);
  }),
  get: onDict('key default?', (dict, key, fallback = null) => {
    const value = lookUp(dict, key);
    return value === undefined ? fallback : value;
  }),
  items: onDict('', (dict) => new DictView(dict, 'items')),
  keys: onDict('', (dict) => new DictView(dict, 'keys')),
  pop: onDict('key default?', (dict, key, fallback?: Py) => {
    const value = lookUp(dict, key);
    if (value === undefined) return fallback === undefined ? fail(`the dict has no key ${repr(key)}`) : fallback;
    deleteItem(dict, key);
    return value;
  }),
  popitem: onDict('', (dict) => {
    spend(dict.size);
    const pair = [...dict].at(-1) ?? fail('dictionary is empty');
    deleteItem(dict, pair[0]);
    return tuple(pair);
  }),
  setdefault: onDict('key default?', (dict, key, fallback = null) => {
    if (lookUp(dict, key) === undefined) setItem(dict, key, fallback);
    return lookUp(dict, key) as Py;
  }),
  update: ([dict, ...sources], kwargs) => {
    fillDict(dict as PyDict, sources, kwargs);
    return null;
  },
  values: onDict('', (dict) => new DictView(dict, 'values')),
};
