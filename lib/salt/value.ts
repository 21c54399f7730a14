/**
 * Salt's values, kept exact. This one type serves the wire, the renderer and the store.
 *
 * | Python   | here                                               |
 * | -------- | -------------------------------------------------- |
 * | int      | `number` while it is a safe integer, else `bigint` |
 * | float    | `Float`, so that 1.0 is not 1                      |
 * | bytes    | `Uint8Array`                                       |
 * | dict     | `Map`, which keeps order and non-string keys       |
 * | datetime | `Extension`, as msgpack carries it                 |
 */
export type Value = null | boolean | number | bigint | Float | string | Uint8Array | Extension | Value[] | Dict;

export type Dict = Map<Value, Value>;

/** A value in which plain objects stand for dicts with string keys. An `undefined` member is left out. */
export type Loose = Value | readonly Loose[] | { readonly [key: string]: Loose | undefined };

export class Float {
  constructor(readonly value: number) {}
}

/** A msgpack extension. Salt uses 78 for a datetime, as the text `YYYYMMDDTHH:MM:SS.ffffff`, and 79 for a constant. */
export class Extension {
  constructor(
    readonly type: number,
    readonly data: Uint8Array,
  ) {}
}

export const DATETIME_EXTENSION = 78;

export function isDict(value: unknown): value is Dict {
  return value instanceof Map;
}

/** The one form that an integer of this size takes. */
export function integer(value: bigint): number | bigint {
  return value >= Number.MIN_SAFE_INTEGER && value <= Number.MAX_SAFE_INTEGER ? Number(value) : value;
}

export function toValue(loose: Loose): Value {
  if (typeof loose === 'number') return Number.isSafeInteger(loose) ? loose : new Float(loose);
  if (typeof loose !== 'object' || loose === null) return loose;
  if (loose instanceof Map || loose instanceof Uint8Array || loose instanceof Float || loose instanceof Extension) {
    return loose;
  }
  if (Array.isArray(loose)) return loose.map(toValue);
  return dict(loose as { readonly [key: string]: Loose | undefined });
}

export function dict(members: { readonly [key: string]: Loose | undefined } = {}): Dict {
  const result: Dict = new Map();
  for (const [key, member] of Object.entries(members)) {
    if (member !== undefined) result.set(key, toValue(member));
  }
  return result;
}

/** For schemas, which read plain objects. It is lossy: floats become numbers and keys become strings. */
export function toPlain(value: Value): unknown {
  if (value instanceof Float) return value.value;
  if (Array.isArray(value)) return value.map(toPlain);
  if (isDict(value)) return Object.fromEntries([...value].map(([key, item]) => [String(toPlain(key)), toPlain(item)]));
  return value;
}

/** Salt writes bytes as msgpack strings, so binary data that happens to be valid UTF-8 arrives as text. */
export function bytesOf(value: Value | undefined): Buffer | undefined {
  if (typeof value === 'string') return Buffer.from(value);
  if (value instanceof Uint8Array) return Buffer.from(value.buffer, value.byteOffset, value.byteLength);
  return undefined;
}

export function textOf(value: Value | undefined): string | undefined {
  return typeof value === 'string' ? value : undefined;
}

export function dictOf(value: Value | undefined): Dict {
  return isDict(value) ? value : new Map();
}

export function listOf(value: Value | undefined): Value[] {
  return Array.isArray(value) ? value : [];
}
