import { Extension, Float } from '../value.ts';
import { fail, unsupported } from './errors.ts';
import { checkItems, deeper, joinText, spend, spendOnText } from './limits.ts';
import { assertDefined, isTuple, Markup, type Py, type PyDict, PyObject, typeName, unmarked } from './objects.ts';

/** Equal for keys that Python takes as one: 1, 1.0 and True, or two tuples with equal items. */
export function hashOf(key: Py, depth = 0): string {
  if (typeof key === 'string') {
    spendOnText(key.length);
    return JSON.stringify(key);
  }
  if (key === null) return 'None';
  if (typeof key !== 'object') return String(typeof key === 'boolean' ? Number(key) : key);
  if (key instanceof Float) return String(Number.isInteger(key.value) ? BigInt(key.value) : key.value);
  if (key instanceof Markup) return hashOf(key.text);
  if (key instanceof Uint8Array) return `b${hashOf(Buffer.from(key).toString('latin1'))}`;
  if (key instanceof Extension) return `x${hashOf(key.data)}`;
  if (Array.isArray(key) && isTuple(key)) {
    const hashes = key.map((item) => hashOf(item, deeper(depth)));
    return `(${joinText(hashes, ',')})`;
  }
  assertDefined(key);
  if (key instanceof PyObject) unsupported(`a ${key.type} as a key`);
  return fail(`unhashable type: '${typeName(key)}'`);
}

export function isHashable(key: Py): boolean {
  return !(key instanceof Map) && (!Array.isArray(key) || (isTuple(key) && key.every(isHashable)));
}

interface Index {
  size: number;
  readonly keys: Map<string, Py>;
}

/** A Map compares objects by identity, so a dict that is asked for a key other than a string gets an index by hash. */
const indexes = new WeakMap<PyDict, Index>();

function indexOf(dict: PyDict): Index {
  let index = indexes.get(dict);
  if (index?.size !== dict.size) {
    spend(dict.size + 8);
    index = { size: dict.size, keys: new Map() };
    for (const key of dict.keys()) {
      if (typeof key !== 'string' && isHashable(key)) index.keys.set(hashOf(key), key);
    }
    indexes.set(dict, index);
  }
  return index;
}

/** The form in which `dict` holds this key, or else the key itself. */
function storedKey(dict: PyDict, given: Py): Py {
  const key = unmarked(given);
  if (typeof key === 'string') {
    spendOnText(key.length);
    return key;
  }
  if (typeof key !== 'object' && dict.has(key)) return key;
  const stored = indexOf(dict).keys.get(hashOf(key));
  return stored !== undefined && dict.has(stored) ? stored : key;
}

export function lookUp(dict: PyDict, key: Py): Py | undefined {
  return dict.get(storedKey(dict, key));
}

export function setItem(dict: PyDict, given: Py, value: Py): void {
  if (given instanceof Markup) unsupported('Markup, which the json and yaml filters give, as a key');
  const key = storedKey(dict, given);
  const index = indexes.get(dict);
  const current = index?.size === dict.size;
  dict.set(key, value);
  spend(1);
  checkItems(dict.size);
  if (!current) return;
  index.size = dict.size;
  if (typeof key !== 'string') index.keys.set(hashOf(key), key);
}

export function deleteItem(dict: PyDict, key: Py): void {
  const index = indexes.get(dict);
  if (dict.delete(storedKey(dict, key)) && index) index.size--;
}
