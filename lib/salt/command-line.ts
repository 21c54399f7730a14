/** A function's arguments, read from the command line as `salt` reads them. */
import { withKeywords } from './arguments.ts';
import { SourceError } from './source-error.ts';
import { type Dict, isDict, type Value } from './value.ts';
import { parseYaml } from './yaml/index.ts';

const KEYWORD = /^([\p{L}\p{Nl}\p{No}_][\p{L}\p{N}_.-]*)=(?!=)([^\n]*)\n?$/u;

/** Text that YAML would lose or mangle: blanks, marks and directives, digits with underscores, and several lines. */
function staysText(text: string): boolean {
  const word = text.trim();
  return ['', '---', '...', '|', '!'].includes(word) || /^%|[\t\r\n]/.test(text) || /^\d*_[\d_]*$/.test(word);
}

/** YAML, but a dict needs its braces and a list its brackets, and what does not parse is text. */
function parseValue(text: string): Value {
  if (staysText(text)) return text;
  if (text === 'None') return null;
  let value: Value;
  try {
    value = parseYaml(text, 'argument');
  } catch (error) {
    if (error instanceof SourceError) return text;
    throw error;
  }
  if (text.includes('#')) return value === null || typeof value === 'string' ? text : value;
  if (isDict(value)) return text.startsWith('{') ? value : text;
  if (Array.isArray(value)) return text.startsWith('[') ? value : text;
  return value;
}

function isJid(value: Value): boolean {
  return typeof value === 'bigint' && String(value).length === 20;
}

/** Keyword arguments come last, in one dict marked `__kwarg__`. Those named in `unparsed` stay text. */
export function parseArguments(words: readonly string[], unparsed: readonly string[] = []): Value[] {
  const positional: Value[] = [];
  const keywords: Dict = new Map();
  for (const word of words) {
    const [, name, text = word] = KEYWORD.exec(word) ?? [];
    if (name) keywords.set(name, unparsed.includes(name) ? text : parseValue(text));
    else {
      const value = parseValue(text);
      positional.push(isJid(value) ? String(value) : value);
    }
  }
  return withKeywords(positional, keywords);
}
