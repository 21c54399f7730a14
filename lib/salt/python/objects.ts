import { Extension, Float } from '../value.ts';
import { fail, unsupported } from './errors.ts';

/** Salt's values, and the objects that exist only while a template runs. */
export type Py = null | boolean | number | bigint | Float | string | Uint8Array | Extension | PyObject | Py[] | PyDict;

export type PyDict = Map<Py, Py>;

export type Kwargs = ReadonlyMap<string, Py>;

/** An array, so that code which knows only Salt's values reads it as the list that msgpack would make of it. */
export class Tuple extends Array<Py> {
  static override get [Symbol.species](): ArrayConstructor {
    return Array;
  }
}

export function tuple(items: readonly Py[]): Tuple {
  const result = new Tuple();
  for (const item of items) result.push(item);
  return result;
}

export function isTuple(value: Py): boolean {
  return value instanceof Tuple;
}

export function isList(value: Py): boolean {
  return Array.isArray(value) && !isTuple(value);
}

export class OrderedDict extends Map<Py, Py> {}

/** The protocols of an object. A method that gives `undefined` says that the object lacks that protocol. */
export abstract class PyObject {
  abstract readonly type: string;

  /** Python's default shows a memory address, which nobody means to print. */
  repr(_show: (item: Py) => string): string {
    return unsupported(`printing a ${this.type}`);
  }

  str(): string | undefined {
    return undefined;
  }

  truthy(): boolean {
    return this.length() !== 0;
  }

  length(): number | undefined {
    return undefined;
  }

  iterate(): Iterable<Py> | undefined {
    return undefined;
  }

  equals(other: Py): boolean {
    return this === other;
  }

  attribute(_name: string): Py | undefined {
    return undefined;
  }

  item(_key: Py): Py | undefined {
    return undefined;
  }

  contains(_item: Py): boolean | undefined {
    return undefined;
  }

  call(_args: Py[], _kwargs: Kwargs): Py {
    return fail(`'${this.type}' object is not callable`);
  }

  /** Lets an undefined value report itself, in place of a complaint about its type. */
  assertDefined(): void {}
}

/** MarkupSafe's subclass of str, which the `json` and `yaml` filters return. It escapes the text that is added to it. */
export class Markup extends PyObject {
  readonly type = 'Markup';

  constructor(readonly text: string) {
    super();
  }

  override repr(show: (item: Py) => string): string {
    return `Markup(${show(this.text)})`;
  }

  override str(): string {
    return this.text;
  }

  override truthy(): boolean {
    return this.text !== '';
  }
}

export function unmarked(value: Py): Py {
  return value instanceof Markup ? value.text : value;
}

export function typeName(value: Py): string {
  if (value === null) return 'NoneType';
  if (typeof value === 'string') return 'str';
  if (typeof value === 'boolean') return 'bool';
  if (typeof value !== 'object') return 'int';
  if (value instanceof Float) return 'float';
  if (value instanceof Uint8Array) return 'bytes';
  if (value instanceof Extension) return 'datetime';
  if (value instanceof PyObject) return value.type;
  if (value instanceof Map) return 'dict';
  return isTuple(value) ? 'tuple' : 'list';
}

export function assertDefined(value: Py): void {
  if (value instanceof PyObject) value.assertDefined();
}

export function wrongType(value: Py, wanted: string): never {
  assertDefined(value);
  return fail(`expected ${wanted}, not ${typeName(value)}`);
}

export function asText(value: Py): string {
  const text = unmarked(value);
  return typeof text === 'string' ? text : wrongType(value, 'a str');
}

/** An integer used as a position or a count. */
export function asIndex(value: Py): number {
  if (typeof value === 'number') return value;
  return typeof value === 'boolean' || typeof value === 'bigint' ? Number(value) : wrongType(value, 'an int');
}

export function asDict(value: Py): PyDict {
  return value instanceof Map ? value : wrongType(value, 'a dict');
}

export type Int = boolean | number | bigint;

export function isInt(value: Py): value is Int {
  return typeof value === 'number' || typeof value === 'boolean' || typeof value === 'bigint';
}

export function isNumber(value: Py): value is Int | Float {
  return isInt(value) || value instanceof Float;
}

/** JavaScript compares a bigint with a number exactly, as Python compares an int with a float. */
export function magnitude(value: Int | Float): number | bigint {
  if (value instanceof Float) return value.value;
  return typeof value === 'boolean' ? Number(value) : value;
}
