import { type Dict, Float, type Value } from '../value.ts';
import { sorted } from './compare.ts';
import { fail } from './errors.ts';
import { deeper, joinText, replaceEach, reserveText } from './limits.ts';
import { parseInteger } from './numbers.ts';
import { assertDefined, isNumber, type Py, typeName, unmarked } from './objects.ts';
import { floatText } from './text.ts';

export interface JsonOptions {
  /** Spaces, or the text, for each level. Without it all is on one line. */
  readonly indent?: number | string | undefined;
  readonly sortKeys?: boolean;
  /** On by default, as in Python. */
  readonly ensureAscii?: boolean;
  readonly separators?: readonly [item: string, key: string] | undefined;
}

/** Python's `json.dumps`. */
export function dumpJson(root: Py, options: JsonOptions = {}): string {
  const { sortKeys = false, ensureAscii = true } = options;
  if (typeof options.indent === 'number') reserveText(options.indent);
  const indent = typeof options.indent === 'number' ? ' '.repeat(Math.max(options.indent, 0)) : options.indent;
  const [comma, colon] = options.separators ?? [indent === undefined ? ', ' : ',', ': '];

  function quote(text: string): string {
    reserveText(text.length);
    const json = JSON.stringify(text);
    return ensureAscii
      ? replaceEach(json, /[^ -~]/g, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, '0')}`)
      : json;
  }

  function lines(parts: string[], depth: number): string {
    if (indent === undefined || parts.length === 0) return joinText(parts, comma);
    reserveText(indent.length * (depth + 1));
    const margin = `\n${indent.repeat(depth)}`;
    return margin + indent + joinText(parts, comma + margin + indent) + margin;
  }

  function keyText(key: Py): string {
    if (typeof key === 'string') return key;
    return key === null || isNumber(key) ? dump(key, 0) : fail(`a JSON key cannot be a ${typeName(key)}`);
  }

  function dump(given: Py, depth: number): string {
    const value = unmarked(given);
    if (typeof value === 'string') return quote(value);
    if (typeof value !== 'object' || value === null) return String(value);
    if (value instanceof Float) return Number.isFinite(value.value) ? floatText(value.value) : String(value.value);
    if (Array.isArray(value)) {
      const items = value.map((item) => dump(item, deeper(depth)));
      return `[${lines(items, depth)}]`;
    }
    if (value instanceof Map) {
      const pairs = sortKeys ? sorted([...value], ([key]) => key) : [...value];
      const members = pairs.map(([key, item]) => quote(keyText(key)) + colon + dump(item, deeper(depth)));
      return `{${lines(members, depth)}}`;
    }
    assertDefined(value);
    return fail(`Object of type ${typeName(value)} is not JSON serializable`);
  }

  return dump(root, 0);
}

const SPACE = /[ \t\r\n]*/y;
const NUMBER = /-?(?:0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?|NaN|-?Infinity/y;
const WORDS = Object.entries({ null: null, true: true, false: false });

/** Python's `json.loads`. Unlike `JSON.parse` it keeps large integers, `1.0` and the order of numeric keys. */
export function parseJson(text: string): Value {
  let at = 0;

  function refuse(problem: string): never {
    const before = text.slice(0, at);
    return fail(
      `invalid JSON: ${problem} at line ${before.split('\n').length} column ${at - before.lastIndexOf('\n')}`,
    );
  }

  function take(token: string): boolean {
    SPACE.lastIndex = at;
    SPACE.test(text);
    at = SPACE.lastIndex;
    if (!text.startsWith(token, at)) return false;
    at += token.length;
    return true;
  }

  function restOfString(): string {
    let end = at;
    while (end < text.length && text[end] !== '"') end += text[end] === '\\' ? 2 : 1;
    try {
      const result: string = JSON.parse(text.slice(at - 1, end + 1));
      at = end + 1;
      return result;
    } catch {
      return refuse('a malformed string');
    }
  }

  function members(close: string, read: () => void): void {
    if (take(close)) return;
    do read();
    while (take(','));
    if (!take(close)) refuse(`expected ',' or '${close}'`);
  }

  function value(depth: number): Value {
    if (take('"')) return restOfString();
    if (take('[')) {
      const items: Value[] = [];
      members(']', () => items.push(value(deeper(depth))));
      return items;
    }
    if (take('{')) {
      const dict: Dict = new Map();
      members('}', () => {
        const key = take('"') ? restOfString() : refuse('expected a key in double quotes');
        dict.set(key, take(':') ? value(deeper(depth)) : refuse("expected ':'"));
      });
      return dict;
    }
    NUMBER.lastIndex = at;
    const number = NUMBER.exec(text)?.[0];
    if (number === undefined) return (WORDS.find(([word]) => take(word)) ?? refuse('expected a value'))[1];
    at += number.length;
    return /^-?\d+$/.test(number) ? (parseInteger(number) ?? refuse('too long a number')) : new Float(Number(number));
  }

  const result = value(0);
  take('');
  return at < text.length ? refuse('extra data') : result;
}
