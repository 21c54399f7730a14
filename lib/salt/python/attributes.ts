/** Attributes come only from the tables here, so a template can never reach a property of a JavaScript object. */
import { Extension } from '../value.ts';
import { define, entry, type Native, type Natives, NO_KWARGS, PyFunction } from './callable.ts';
import { itemOf } from './collections.ts';
import { DICT_METHODS, LIST_METHODS, TUPLE_METHODS } from './container-methods.ts';
import { decode } from './encoding.ts';
import { fail, unsupported } from './errors.ts';
import { type Fields, formatFields } from './format.ts';
import { isTuple, Markup, type Py, PyObject, tuple, typeName, unmarked } from './objects.ts';
import { STR_METHODS } from './str-methods.ts';
import { escapeHtml } from './text.ts';

const member: Fields['member'] = (value, key, dotted) => (dotted ? dot(value, String(key)) : subscript(value, key));

const TEXT_METHODS: Natives = {
  ...STR_METHODS,
  format: ([text, ...args], kwargs) =>
    formatFields(text as string, {
      argument: (key) => (typeof key === 'number' ? args[key] : kwargs.get(key)),
      member,
    }),
  format_map: define('self mapping /', (text, mapping) =>
    formatFields(text as string, {
      argument: (key) => (typeof key === 'number' ? undefined : itemOf(mapping, key)),
      member,
    }),
  ),
};

const BYTES_METHODS: Natives = {
  decode: define('self encoding? errors?', (bytes, encoding) => decode(bytes as Uint8Array, encoding)),
  hex: define('self', (bytes) => Buffer.from(bytes as Uint8Array).toString('hex')),
};

const NUMBER_ATTRIBUTES = 'as_integer_ratio|conjugate|imag|real';

/** What Python has and Saltern lacks. To call it undefined would send a template down the wrong branch. */
const LACKING: Readonly<Record<string, RegExp>> = {
  str: /^(maketrans|translate)$/,
  Markup: /^(escape|format|format_map|join|maketrans|striptags|translate|unescape)$/,
  int: new RegExp(`^(${NUMBER_ATTRIBUTES}|bit_count|bit_length|denominator|numerator|from_bytes|to_bytes)$`),
  float: new RegExp(`^(${NUMBER_ATTRIBUTES}|fromhex|hex|is_integer)$`),
  range: /^(count|index)$/,
  set: /^(add|clear|copy|discard|is(disjoint|subset|superset)|pop|remove|union|update|\w*(difference|intersection)\w*)$/,
};

function methodsOf(value: Py): Natives | undefined {
  if (value instanceof Map) return DICT_METHODS;
  if (typeof value === 'string') return TEXT_METHODS;
  if (Array.isArray(value)) return isTuple(value) ? TUPLE_METHODS : LIST_METHODS;
  return value instanceof Uint8Array ? BYTES_METHODS : undefined;
}

/** Runs a method of str as Markup does: the text that comes out is Markup, and a replacement going in is escaped. */
function onMarkup(markup: Markup, name: string, method: Native): Native {
  const mark = (part: Py): Py => (typeof part === 'string' ? new Markup(part) : part);
  const escapes = /^(replace|center|ljust|rjust)$/.test(name);
  return (args, kwargs) => {
    const given = args.map((arg, index) => (escapes && index === 1 ? escapeHtml(arg) : arg));
    const result = method([markup.text, ...given], kwargs);
    if (!Array.isArray(result)) return mark(result);
    return isTuple(result) ? tuple(result.map(mark)) : result.map(mark);
  };
}

/** Python's `getattr`. */
export function attributeOf(value: Py, name: string): Py | undefined {
  if (!(value instanceof Map)) {
    const type = typeof value === 'boolean' ? 'int' : typeName(value);
    const ofBytes = value instanceof Uint8Array && entry(STR_METHODS, name);
    if (entry(LACKING, type)?.test(name) || ofBytes || value instanceof Extension) unsupported(`${type}.${name}`);
  }
  const methods = methodsOf(unmarked(value));
  const method = methods && entry(methods, name);
  if (!method) return value instanceof PyObject ? value.attribute(name) : namedField(value, name);
  if (value instanceof Markup) return new PyFunction(onMarkup(value, name, method));
  return new PyFunction((args, kwargs) => method([value, ...args], kwargs));
}

const fieldNames = new WeakMap<Py[], readonly string[]>();

export function namedTuple(fields: Readonly<Record<string, Py>>): Py {
  const result = tuple(Object.values(fields));
  fieldNames.set(result, Object.keys(fields));
  return result;
}

export function isNamedTuple(value: Py[]): boolean {
  return fieldNames.has(value);
}

function namedField(value: Py, name: string): Py | undefined {
  return Array.isArray(value) ? value[fieldNames.get(value)?.indexOf(name) ?? -1] : undefined;
}

/** `value.name` in a template: an attribute, or else an item. */
export function dot(value: Py, name: string): Py | undefined {
  const attribute = attributeOf(value, name);
  return attribute === undefined ? itemOf(value, name) : attribute;
}

/** `value[key]` in a template: an item, or else an attribute. */
export function subscript(value: Py, key: Py): Py | undefined {
  const item = itemOf(value, key);
  const name = unmarked(key);
  return item === undefined && typeof name === 'string' ? attributeOf(value, name) : item;
}

export function callMethod(value: Py, name: string, ...args: Py[]): Py {
  const method = attributeOf(value, name);
  if (method instanceof PyObject) return method.call(args, NO_KWARGS);
  return fail(`'${typeName(value)}' object has no method '${name}'`);
}
