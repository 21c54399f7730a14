import { LIMITS } from '../python/limits.ts';
import { strip, WHITESPACE } from '../python/strings.ts';
import { SourceError } from '../source-error.ts';

export type TokenType = 'text' | 'name' | 'string' | 'integer' | 'float' | 'symbol' | '{{' | '}}' | '{%' | '%}' | 'end';

export interface Token {
  readonly type: TokenType;
  readonly text: string;
  readonly line: number;
}

export interface WhitespaceOptions {
  /** Drop the first newline after a tag. */
  readonly trimBlocks?: boolean | undefined;
  /** Drop the spaces between the start of a line and a tag. */
  readonly lstripBlocks?: boolean | undefined;
}

const S = `[${WHITESPACE}]*`;
const SPACE = new RegExp(S, 'y');
const OPENING = /\{([{%#])([-+]?)/g;
const RAW = new RegExp(`${S}raw${S}(?:-%\\}${S}|%\\})`, 'y');
const END_RAW = new RegExp(`\\{%([-+]?)${S}endraw${S}([-+]?)%\\}`, 'g');
const END_COMMENT = /([-+]?)#\}/g;
const CLOSINGS = { '%}': /([-+]?)%\}/y, '}}': /(-?)\}\}/y };
const DIGITS = '\\d+(?:_\\d+)*';
const WORDS: readonly [TokenType, RegExp][] = [
  ['name', /[a-zA-Z_]\w*(?![\w\x80-\uffff])/y],
  ['symbol', /\/\/|\*\*|[=!<>]=|[-+/*%~[\](){}<>=.:|,;]/y],
  ['string', /'[^'\\]*(?:\\.[^'\\]*)*'|"[^"\\]*(?:\\.[^"\\]*)*"/sy],
  ['float', new RegExp(`(?<!\\.)${DIGITS}(?:(?:\\.${DIGITS})?e[+-]?${DIGITS}|\\.${DIGITS})`, 'iy')],
  ['integer', /0b(?:_?[01])+|0o(?:_?[0-7])+|0x(?:_?[\da-f])+|[1-9](?:_?\d)*|0(?:_?0)*/iy],
  ['name', /[\p{XIDS}_]\p{XIDC}*/uy],
];

/** As in Jinja, every kind of line end becomes `\n`, and a final one is dropped. */
export function tokenize(original: string, file: string, options: WhitespaceOptions): Token[] {
  const source = original.replace(/\r\n?/g, '\n').replace(/\n$/, '');
  const tokens: Token[] = [];
  let at = 0;
  let line = 1;
  let nextNewline = source.indexOf('\n');

  function refuse(reason: string, where = line): never {
    throw new SourceError(reason, file, where);
  }

  function advance(to: number): void {
    for (at = to; nextNewline >= 0 && nextNewline < to; line++) nextNewline = source.indexOf('\n', nextNewline + 1);
  }

  function push(type: TokenType, text: string): void {
    if (tokens.push({ type, text, line }) > LIMITS.items) refuse(`more than the limit of ${LIMITS.items} tokens`);
  }

  function find(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = at;
    return pattern.exec(source);
  }

  function take(pattern: RegExp): RegExpExecArray | null {
    const match = find(pattern);
    if (match) advance(pattern.lastIndex);
    return match;
  }

  function textBefore(tag: RegExpExecArray, sign: string | undefined, isBlock: boolean): void {
    let text = source.slice(at, tag.index);
    if (sign === '-') text = strip(text, undefined, 'right');
    else if (sign !== '+' && isBlock && options.lstripBlocks) {
      const lineStart = text.lastIndexOf('\n') + 1;
      const startsLine = lineStart > 0 || at === 0 || source[at - 1] === '\n';
      if (startsLine && strip(text.slice(lineStart)) === '') text = text.slice(0, lineStart);
    }
    if (text !== '') push('text', text);
    advance(tag.index + tag[0].length);
  }

  function spaceAfter(sign: string | undefined, isBlock: boolean): void {
    if (sign === '-') take(SPACE);
    else if (sign !== '+' && isBlock && options.trimBlocks && source[at] === '\n') advance(at + 1);
  }

  function word(): Token {
    for (const [type, pattern] of WORDS) {
      const text = find(pattern)?.[0];
      if (text === undefined) continue;
      push(type, text);
      advance(at + text.length);
      return tokens.at(-1) as Token;
    }
    return refuse(/['"]/.test(source[at] ?? '') ? 'a string is not closed' : `unexpected character '${source[at]}'`);
  }

  function code(opening: '{{' | '{%', closing: '}}' | '%}'): void {
    const opened = line;
    let brackets = 0;
    push(opening, opening);
    for (take(SPACE); at < source.length; take(SPACE)) {
      const end = brackets === 0 && take(CLOSINGS[closing]);
      if (end) {
        push(closing, closing);
        spaceAfter(end[1], closing === '%}');
        return;
      }
      const { type, text } = word();
      if (type === 'symbol' && '([{'.includes(text)) brackets++;
      if (type === 'symbol' && ')]}'.includes(text) && brackets-- === 0) refuse(`unexpected '${text}'`);
    }
    refuse(`'${opening}' is not closed${brackets > 0 ? ', or a bracket inside it is not' : ''}`, opened);
  }

  for (let tag = find(OPENING); tag; tag = find(OPENING)) {
    textBefore(tag, tag[2], tag[1] !== '{');
    if (tag[1] === '{') code('{{', '}}');
    else if (tag[1] === '#') spaceAfter((take(END_COMMENT) ?? refuse('a comment is not closed'))[1], true);
    else if (take(RAW)) {
      const end = find(END_RAW) ?? refuse("'raw' has no 'endraw'");
      textBefore(end, end[1], true);
      spaceAfter(end[2], true);
    } else code('{%', '%}');
  }
  if (at < source.length) push('text', source.slice(at));
  push('end', 'end of template');
  return tokens;
}
