import { DATETIME_EXTENSION, Extension, Float } from '../value.ts';
import { unsupported } from './errors.ts';
import { deeper, joinText, replaceEach, reserveText } from './limits.ts';
import { isTuple, Markup, OrderedDict, type Py, PyObject } from './objects.ts';

export function str(value: Py): string {
  if (typeof value === 'string') return value;
  if (value instanceof Extension) return datetimeText(value);
  return (value instanceof PyObject ? value.str() : undefined) ?? repr(value);
}

export function repr(value: Py, depth = 0): string {
  if (typeof value === 'string') return quoted(value, NEEDS_ESCAPE);
  if (value === null) return 'None';
  if (typeof value === 'boolean') return value ? 'True' : 'False';
  if (typeof value !== 'object') return String(value);
  if (value instanceof Float) return floatText(value.value);
  if (value instanceof Uint8Array) return `b${quoted(Buffer.from(value).toString('latin1'), /[^ -~]|['\\]/g)}`;
  if (value instanceof Extension) return unsupported('printing a datetime inside a list or dict');
  const show = (item: Py): string => repr(item, deeper(depth));
  if (value instanceof PyObject) return value.repr(show);
  if (Array.isArray(value)) return sequenceText(value, show);
  const pairs = [...value];
  if (value instanceof OrderedDict) {
    const items = pairs.map(([key, item]) => `(${show(key)}, ${show(item)})`);
    return pairs.length === 0 ? 'OrderedDict()' : `OrderedDict([${joinText(items, ', ')}])`;
  }
  const members = pairs.map(([key, item]) => `${show(key)}: ${show(item)}`);
  return `{${joinText(members, ', ')}}`;
}

export function sequenceText(items: Py[], show: (item: Py) => string): string {
  const inner = joinText(items.map(show), ', ');
  if (!isTuple(items)) return `[${inner}]`;
  return items.length === 1 ? `(${inner},)` : `(${inner})`;
}

export function floatText(value: number): string {
  if (Number.isNaN(value)) return 'nan';
  if (!Number.isFinite(value)) return value > 0 ? 'inf' : '-inf';
  if (Object.is(value, -0)) return '-0.0';
  const size = Math.abs(value);
  if (size >= 1e16 || (size < 1e-4 && size > 0)) return value.toExponential().replace(/e([+-])(\d)$/, 'e$10$2');
  return Number.isInteger(value) ? `${value}.0` : String(value);
}

const NEEDS_ESCAPE = /(?! )[\p{C}\p{Z}'\\]/gu;
const SHORT_ESCAPES: Record<string, string> = { '\n': '\\n', '\r': '\\r', '\t': '\\t', '\\': '\\\\' };

function quoted(text: string, special: RegExp): string {
  reserveText(text.length);
  const quote = text.includes("'") && !text.includes('"') ? '"' : "'";
  const body = replaceEach(text, special, (char) => {
    if (char === "'") return quote === "'" ? "\\'" : char;
    return SHORT_ESCAPES[char] ?? codeEscape(char);
  });
  return quote + body + quote;
}

export function codeEscape(char: string): string {
  const hex = (char.codePointAt(0) ?? 0).toString(16);
  if (hex.length <= 2) return `\\x${hex.padStart(2, '0')}`;
  return hex.length <= 4 ? `\\u${hex.padStart(4, '0')}` : `\\U${hex.padStart(8, '0')}`;
}

export function ascii(value: Py): string {
  return replaceEach(repr(value), /[^ -~]/gu, codeEscape);
}

function datetimeText({ type, data }: Extension): string {
  if (type !== DATETIME_EXTENSION) unsupported(`printing msgpack extension ${type}`);
  return Buffer.from(data)
    .toString()
    .replace(/^(\d{4})(\d\d)(\d\d)T/, '$1-$2-$3 ')
    .replace(/\.0+$/, '');
}

const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', "'": '&#39;', '"': '&#34;' };

export function escapeHtml(value: Py): string {
  if (value instanceof Markup) return value.text;
  const text = str(value);
  reserveText(text.length);
  return replaceEach(text, /[&<>'"]/g, (char) => ENTITIES[char] ?? char);
}
