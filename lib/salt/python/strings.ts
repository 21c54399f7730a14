/** Python's operations on str, which count code points where JavaScript counts UTF-16 units. */
import { fail, unsupported } from './errors.ts';
import {
  checkItems,
  joinText,
  replaceEach,
  reserveItems,
  reserveText,
  spend,
  spendOnSearch,
  spendOnText,
} from './limits.ts';

/** What Python calls whitespace, as the inside of a character class. */
export const WHITESPACE = '\\t-\\r\\x1c-\\x20\\x85\\xa0\\u1680\\u2000-\\u200a\\u2028\\u2029\\u202f\\u205f\\u3000';

const SPACE = new RegExp(`[${WHITESPACE}]`);
const SURROGATE = /[\ud800-\udfff]/;

export function isSpace(char: string): boolean {
  return SPACE.test(char);
}

/** The text in a form that is indexed by code point: itself, unless it has characters beyond U+FFFF. */
export function codePoints(text: string): string | string[] {
  spendOnText(text.length);
  if (!SURROGATE.test(text)) return text;
  spend(text.length);
  return [...text];
}

export function substring(text: string, start: number, end?: number): string {
  const part = codePoints(text).slice(start, end);
  return typeof part === 'string' ? part : part.join('');
}

export function strip(text: string, chars?: string, side: 'left' | 'right' | 'both' = 'both'): string {
  const set = chars === undefined ? undefined : new Set(chars);
  const points = set ? codePoints(text) : text;
  const goes = (index: number): boolean => (set ? set.has(points[index] as string) : isSpace(points[index] as string));
  let start = 0;
  let end = points.length;
  while (side !== 'right' && start < end && goes(start)) start++;
  while (side !== 'left' && end > start && goes(end - 1)) end--;
  return set ? substring(text, start, end) : text.slice(start, end);
}

export function split(text: string, separator: string | undefined, limit = -1): string[] {
  if (separator === '') fail('empty separator');
  spendOnSearch(text, separator ?? '');
  const parts: string[] = [];
  const gap = new RegExp(`[${WHITESPACE}]+`, 'g');
  let rest = separator === undefined ? strip(text, undefined, 'left') : text;
  while (parts.length !== limit) {
    gap.lastIndex = 0;
    const found = separator ?? gap.exec(rest)?.[0];
    const at = found === undefined ? -1 : rest.indexOf(found);
    if (found === undefined || at < 0) break;
    spend(1);
    checkItems(parts.push(rest.slice(0, at)));
    rest = rest.slice(at + found.length);
  }
  if (separator !== undefined || rest !== '') parts.push(rest);
  return parts;
}

export function reverseText(text: string): string {
  reserveItems(text.length);
  return [...text].reverse().join('');
}

export function rsplit(text: string, separator: string | undefined, limit = -1): string[] {
  return split(reverseText(text), separator && reverseText(separator), limit)
    .map(reverseText)
    .reverse();
}

// biome-ignore lint/suspicious/noControlCharactersInRegex: Python ends a line at each of these.
const LINE_END = /\r\n|[\n-\r\x1c-\x1e\x85\u2028\u2029]/g;

export function splitLines(text: string, keepEnds = false): string[] {
  const lines: string[] = [];
  let start = 0;
  for (const { 0: end, index } of text.matchAll(LINE_END)) {
    spend(1);
    checkItems(lines.push(text.slice(start, keepEnds ? index + end.length : index)));
    start = index + end.length;
  }
  if (start < text.length) lines.push(text.slice(start));
  return lines;
}

export function replace(text: string, old: string, replacement: string, count = -1): string {
  if (old !== '') return joinText(split(text, old, count), replacement);
  reserveItems(text.length);
  const parts = ['', ...text, ''];
  if (count < 0) return joinText(parts, replacement);
  return joinText(parts.slice(0, count + 1), replacement) + parts.slice(count + 1).join('');
}

export function repeat(text: string, count: number): string {
  if (count <= 0 || text === '') return '';
  reserveText(text.length * count);
  return text.repeat(count);
}

/** `<`, `>` and `^` align as in a format spec; `center` leans the other way for odd widths, as `str.center` does. */
export function pad(text: string, width: number, align: string, fill = ' '): string {
  const room = width - codePoints(text).length;
  if (room <= 0) return text;
  let left = align === '<' ? 0 : room;
  if (align === '^' || align === 'center') left = Math.floor(room / 2) + (align === '^' ? 0 : room & width & 1);
  return repeat(fill, left) + text + repeat(fill, room - left);
}

export function capitalize(text: string): string {
  const [first = ''] = text;
  const upper = first.toUpperCase();
  // JavaScript has no title case, which differs from upper case for ligatures, digraphs and Georgian.
  if (upper.length > first.length || /[\u01c4-\u01cc\u01f1-\u01f3\u10d0-\u10ff]/.test(first)) {
    unsupported('title case for a ligature, a digraph or a Georgian letter');
  }
  return upper + text.toLowerCase().slice(first.toLowerCase().length);
}

export function title(text: string): string {
  return replaceEach(text, /\p{Cased}+/gu, capitalize);
}

export function isLower(text: string): boolean {
  return /\p{Lowercase}/u.test(text) && !/[\p{Uppercase}\p{Lt}]/u.test(text);
}

export function isUpper(text: string): boolean {
  return /\p{Uppercase}/u.test(text) && !/[\p{Lowercase}\p{Lt}]/u.test(text);
}
