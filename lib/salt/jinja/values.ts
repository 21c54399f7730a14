/** Where a template's values meet the rest of Saltern, which knows only Salt's. */
import { iterableOf, toList } from '../python/collections.ts';
import { unsupported } from '../python/errors.ts';
import { deeper, spendOnText } from '../python/limits.ts';
import { Markup, type Py, PyObject } from '../python/objects.ts';
import type { Value } from '../value.ts';
import type { Module } from './runtime.ts';

/** What `import` gives: the file's variables as attributes, and its output as text. */
export class LoadedFile extends PyObject {
  readonly type = 'imported file';

  constructor(
    readonly file: string,
    private readonly module: Module,
  ) {
    super();
  }

  override str(): string {
    return this.module.output.text;
  }

  override attribute(name: string): Py | undefined {
    return this.module.exported.has(name) ? this.module.variables.get(name) : undefined;
  }
}

/** Lists and dicts are not copied, since functions such as `defaults.merge` change their argument. */
export function toArgument(value: Py): Value {
  const iterable = value instanceof PyObject && !(value instanceof Markup) && iterableOf(value);
  return checked(iterable ? toList(value) : value, 0);
}

function checked(value: Py, depth: number): Value {
  if (value instanceof Markup) return checked(value.text, depth);
  if (value instanceof PyObject) {
    value.assertDefined();
    unsupported(`passing a ${value.type} to a Salt function`);
  }
  if (typeof value === 'string') spendOnText(value.length);
  else if (Array.isArray(value))
    for (const [index, item] of value.entries()) value[index] = checked(item, deeper(depth));
  else if (value instanceof Map) for (const [key, item] of value) value.set(key, checked(item, deeper(depth)));
  return value as Value;
}

export function isValue(value: Py): value is Value {
  if (value instanceof Map) return [...value.values()].every(isValue);
  return Array.isArray(value) ? value.every(isValue) : !(value instanceof PyObject);
}
