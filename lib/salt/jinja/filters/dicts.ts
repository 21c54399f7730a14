/** Filters for dicts, and for reaching into a value. */
import { attributeOf, callMethod } from '../../python/attributes.ts';
import { define, type Native, type Natives } from '../../python/callable.ts';
import { iterate, toList } from '../../python/collections.ts';
import { equals, sorted, truthy } from '../../python/compare.ts';
import { lookUp, setItem } from '../../python/dicts.ts';
import { fail, unsupported } from '../../python/errors.ts';
import { DictView, PyIterator } from '../../python/iterables.ts';
import { spend } from '../../python/limits.ts';
import {
  asDict,
  asIndex,
  assertDefined,
  asText,
  isInt,
  isList,
  OrderedDict,
  type Py,
  type PyDict,
  PyObject,
  unmarked,
  wrongType,
} from '../../python/objects.ts';
import { split } from '../../python/strings.ts';
import { traverse } from '../../traverse.ts';
import type { Value } from '../../value.ts';
import { orUndefined, Undefined } from '../undefined.ts';
import { toArgument } from '../values.ts';
import { sortKey } from './lists.ts';

const pairsOf = (value: Py): Py[][] => toList(new DictView(asDict(value), 'items')) as Py[][];

function* items(value: Py): Generator<Py> {
  if (!(value instanceof Undefined)) yield* iterate(new DictView(asDict(value), 'items'));
}

/** Makes the dicts along a path such as `a:b:c`, and lets `change` work on the last key. */
function atPath(change: (holder: PyDict, key: string, value: Py, newDict: () => PyDict) => void): Native {
  return define(
    'in_dict keys value delimiter? ordered_dict?',
    (root, keys, value, delimiter = ':', ordered = false) => {
      const newDict = (): PyDict => (truthy(ordered) ? new OrderedDict() : new Map());
      const path = split(asText(keys), asText(delimiter));
      let holder = asDict(root);
      for (const key of path.slice(0, -1)) {
        spend(4);
        if (!(holder.get(key) instanceof Map)) setItem(holder, key, newDict());
        holder = holder.get(key) as PyDict;
      }
      change(holder, path.at(-1) as string, value, newDict);
      return root;
    },
  );
}

function methodAtPath(method: 'append' | 'extend' | 'update'): Native {
  return atPath((holder, key, value, newDict) => {
    if ((holder.get(key) ?? null) === null) setItem(holder, key, method === 'update' ? newDict() : []);
    callMethod(holder.get(key) as Py, method, value);
  });
}

function compareDicts(old: Py, now: Py): Py {
  const changes: PyDict = new Map();
  for (const key of [...toList(asDict(now)), ...toList(asDict(old))]) {
    const [before, after] = [lookUp(asDict(old), key), lookUp(asDict(now), key)];
    if (before !== undefined && after !== undefined && equals(before, after)) continue;
    const change =
      after === undefined ? { new: '', old: before } : { old: before === undefined ? '' : before, new: after };
    setItem(changes, key, new Map(Object.entries(change)) as PyDict);
  }
  return changes;
}

function fromEntries(entries: Py): Py {
  const dict: PyDict = new Map();
  for (const given of toList(entries)) {
    const fields = new Map(pairsOf(given).map(([key = null, value = null]) => [sortKey(key, false), value]));
    const key = [fields.get('key') ?? null, fields.get('name') ?? null].find(truthy);
    if (key !== undefined) setItem(dict, key, fields.get('value') ?? null);
  }
  return dict;
}

const fallback = define('value default_value? boolean?', (value, otherwise = '', ifFalse = false) =>
  value instanceof Undefined || (truthy(ifFalse) && !truthy(value)) ? otherwise : value,
);

export const DICT_FILTERS: Natives = {
  append_dict_key_value: methodAtPath('append'),
  attr: define('obj name', (owner, name) => orUndefined(attributeOf(owner, asText(name)), owner, name)),
  compare_dicts: define('old new', compareDicts),
  d: fallback,
  default: fallback,
  dictsort: define('value case_sensitive? by? reverse?', (dict, caseSensitive = false, by = 'key', reverse = false) => {
    const place = ['key', 'value'].indexOf(asText(by));
    if (place < 0) fail("dictsort sorts by 'key' or by 'value'");
    return sorted(pairsOf(dict), (pair) => sortKey(pair[place] as Py, caseSensitive), asIndex(reverse) !== 0);
  }),
  extend_dict_key_value: methodAtPath('extend'),
  from_entries: define('entries', fromEntries),
  items: define('value', (value) => new PyIterator(items(value))),
  method_call: ([owner = null, name = null, ...args], kwargs) => {
    const method = attributeOf(owner, asText(name));
    if (method === undefined) return null;
    return method instanceof PyObject ? method.call(args, kwargs) : wrongType(method, 'a method');
  },
  set_dict_key_value: atPath(setItem),
  to_entries: define('data', (data) => {
    const pairs = isList(data) ? [...toList(data).entries()] : pairsOf(data);
    return pairs.map(([key, value]) => new Map(Object.entries({ key, value })) as PyDict);
  }),
  traverse: define('data key default? delimiter?', (data, given, otherwise = null, delimiter = ':') => {
    const key = unmarked(given);
    assertDefined(data);
    if (typeof key !== 'string' && !isInt(key) && !Array.isArray(key)) wrongType(key, 'a key');
    if (typeof unmarked(data) === 'string' && typeof key !== 'string') unsupported('traversing a str by position');
    const found = traverse(data as Value, toArgument(key), asText(delimiter) || fail('empty separator'));
    return found === undefined ? otherwise : found;
  }),
  update_dict_key_value: methodAtPath('update'),
};
