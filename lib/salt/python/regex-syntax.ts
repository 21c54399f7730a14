/** Translates Python's regular expressions to JavaScript's, and refuses those that the two would read differently. */
import { fail, unsupported } from './errors.ts';
import { LIMITS } from './limits.ts';
import { WHITESPACE } from './strings.ts';

export interface Translation {
  readonly source: string;
  readonly ignoreCase: boolean;
  readonly groupCount: number;
  readonly groupNames: ReadonlyMap<string, number>;
  /** Groups that a later round of a repeat may skip. Python keeps their last match; JavaScript forgets it. */
  readonly forgetfulGroups: ReadonlySet<number>;
  /** An upper bound on the work of one attempt to match a text of this length. */
  readonly cost: (length: number) => number;
}

interface Piece {
  readonly source: string;
  readonly min: number;
  readonly max: number;
  /** The number of ways to match is at most `ways * length ** degree`. */
  readonly ways: number;
  readonly degree: number;
  readonly isAssertion?: boolean;
}

const one = (source: string): Piece => ({ source, min: 1, max: 1, ways: 1, degree: 0 });
const assertion = (source: string): Piece => ({ source, min: 0, max: 0, ways: 1, degree: 0, isAssertion: true });
const invalid = (problem: string): never => fail(`invalid regular expression: ${problem}`);
const refuse = (feature: string): never => unsupported(`${feature} in a regular expression`);
const literal = (code: number): string => `\\u{${code.toString(16)}}`;

const UNICODE_CLASSES: Record<string, string> = { d: '\\p{Nd}', s: WHITESPACE, w: '\\p{L}\\p{N}_' };
const ASCII_CLASSES: Record<string, string> = { d: '0-9', s: '\\t-\\r ', w: 'a-zA-Z0-9_' };
const CONTROLS: Record<string, number> = { a: 7, b: 8, f: 12, n: 10, r: 13, t: 9, v: 11 };

export function translate(pattern: string, givenFlags: string): Translation {
  let at = 0;
  let flags = givenFlags;
  let groupCount = 0;
  const groupNames = new Map<string, number>();
  const closedGroups = new Map<number, Piece>();
  const optionalGroups = new Set<number>();
  const forgetfulGroups = new Set<number>();
  const references: number[] = [];

  function take(token: RegExp): RegExpExecArray | null {
    token.lastIndex = at;
    const match = token.exec(pattern);
    if (match) at = token.lastIndex;
    return match;
  }

  const groupsAfter = (count: number): number[] => Array.from({ length: groupCount - count }, (_, i) => count + i + 1);
  const classOf = (letter: string): string => (flags.includes('a') ? ASCII_CLASSES : UNICODE_CLASSES)[letter] ?? '';

  function alternatives(depth: number): Piece {
    if (depth > LIMITS.depth) invalid(`groups are nested deeper than the limit of ${LIMITS.depth} levels`);
    const before = groupCount;
    const branches = [sequence(depth)];
    while (take(/\|/y)) branches.push(sequence(depth));
    if (branches.length > 1) for (const number of groupsAfter(before)) optionalGroups.add(number);
    return branches.reduce((a, b) => ({
      source: `${a.source}|${b.source}`,
      min: Math.min(a.min, b.min),
      max: Math.max(a.max, b.max),
      ways: a.ways + b.ways,
      degree: Math.max(a.degree, b.degree),
    }));
  }

  function skipComments(): void {
    while (take(/\(\?#[^)]*\)/y) || (flags.includes('x') && take(/[ \t-\r]+|#[^\n]*/y)));
  }

  function sequence(depth: number): Piece {
    let all = assertion('');
    for (skipComments(); at < pattern.length && pattern[at] !== '|' && pattern[at] !== ')'; skipComments()) {
      const before = groupCount;
      const { source, min, max, ways, degree } = repeated(atom(depth), before);
      all = {
        source: all.source + source,
        min: all.min + min,
        max: all.max + max,
        ways: all.ways * ways,
        degree: all.degree + degree,
      };
    }
    return all;
  }

  function bounds(): [number, number] | undefined {
    const match = take(/[*+?]|\{(?!\})(\d*)(,?)(\d*)\}/y);
    if (!match) return undefined;
    const [token, low, comma, high] = match;
    if (low === undefined) return [token === '+' ? 1 : 0, token === '?' ? 1 : Number.POSITIVE_INFINITY];
    if (low.length > 9 || String(high).length > 9) invalid('a repeat count is too large');
    return [Number(low), comma ? Number(high || Number.POSITIVE_INFINITY) : Number(low)];
  }

  function repeated(piece: Piece, groupsBefore: number): Piece {
    skipComments();
    const range = bounds();
    if (!range) return piece;
    const [low, high] = range;
    if (piece.isAssertion) invalid('nothing to repeat');
    if (low > high) invalid('min repeat greater than max repeat');
    if (take(/\+/y)) refuse('a possessive repeat');
    const lazy = take(/\?/y) ? '?' : '';
    if (high > 1 && piece.min === 0) refuse('repeating a group that can match nothing');
    for (const number of groupsAfter(groupsBefore)) {
      if (high > 1 && optionalGroups.has(number)) forgetfulGroups.add(number);
      if (low === 0) optionalGroups.add(number);
    }
    const size = { min: piece.min * low, max: high === 0 ? 0 : piece.max * high };
    if (low === 0 && high === 1) {
      // JavaScript's own `?` never takes a group that matched nothing.
      return {
        ...piece,
        ...size,
        source: lazy ? `(?:|${piece.source})` : `(?:${piece.source}|)`,
        ways: piece.ways + 1,
      };
    }
    const source = `${piece.source}{${low},${Number.isFinite(high) ? high : ''}}${lazy}`;
    const ways = piece.ways === 1 && piece.degree === 0 ? 1 : Number.POSITIVE_INFINITY;
    return { ...size, source, ways, degree: 1 };
  }

  function atom(depth: number): Piece {
    if (bounds()) invalid('nothing to repeat');
    if (take(/\(/y)) return group(depth);
    if (take(/\[/y)) return one(characterClass());
    if (take(/\./y)) return one(flags.includes('s') ? '[^]' : '[^\\n]');
    if (take(/\^/y)) return assertion(flags.includes('m') ? '(?:^|(?<=\\n))' : '^');
    if (take(/\$/y)) return assertion(flags.includes('m') ? '(?=\\n|$)' : '(?=\\n?$)');
    if (take(/\\A/y)) return assertion('^');
    if (take(/\\Z/y)) return assertion('$');
    const word = `[${classOf('w')}]`;
    const edge = `(?<=${word})(?!${word})|(?<!${word})(?=${word})`;
    if (take(/\\b/y)) return assertion(`(?:${edge})`);
    if (take(/\\B/y)) return assertion(`(?!${edge}|^$)`);
    const number = take(/\\(?![0-7]{3})([1-9]\d?)/y)?.[1];
    if (number) return reference(Number(number));
    return one(category() ?? literal(character()));
  }

  function reference(number: number | undefined): Piece {
    const piece = closedGroups.get(number ?? 0) ?? invalid('invalid group reference');
    references.push(number ?? 0);
    return { ...piece, source: `(?:\\${number})`, ways: 1, degree: 1 };
  }

  function category(): string | undefined {
    const letter = take(/\\([dswDSW])/y)?.[1];
    return letter && `[${letter < 'a' ? '^' : ''}${classOf(letter.toLowerCase())}]`;
  }

  function character(): number {
    const hex = take(/\\(?:x[\da-fA-F]{2}|u[\da-fA-F]{4}|U00(?:0[\da-fA-F]|10)[\da-fA-F]{4})/y)?.[0];
    if (hex) return Number.parseInt(hex.slice(2), 16);
    const octal = take(/\\([0-3][0-7]{2}|[0-7]{1,2}(?![0-7]))/y)?.[1];
    if (octal) return Number.parseInt(octal, 8);
    const [, slash, char = ''] = take(/(\\?)(.)/suy) ?? invalid('unterminated character set');
    if (!slash && char === '\\') invalid('bad escape (end of pattern)');
    if (slash && char === 'N') refuse('\\N{...}');
    if (slash && /[a-zA-Z\d]/.test(char)) return CONTROLS[char] ?? invalid(`bad escape \\${char}`);
    return char.codePointAt(0) ?? 0;
  }

  function characterClass(): string {
    const negated = take(/\^/y);
    const complements: string[] = [];
    let members = '';
    do {
      const named = category();
      const low = named ? 0 : character();
      if (take(/-(?!\])/y)) {
        const high = named || category() ? -1 : character();
        members += high < low ? invalid('bad character range') : `${literal(low)}-${literal(high)}`;
      } else if (named?.startsWith('[^')) complements.push(named);
      else members += named ? named.slice(1, -1) : literal(low);
    } while (!take(/\]/y));
    if (complements.length === 0) return `[${negated ? '^' : ''}${members}]`;
    return `(?:(?${negated ? '!' : '='}[${members}]|${complements.join('|')})[^])`;
  }

  function group(depth: number): Piece {
    const target = take(/\?P=(\w+)\)/y)?.[1];
    if (target) return reference(groupNames.get(target));
    if (take(/\?>/y)) refuse('an atomic group');
    if (take(/\?\(/y)) refuse('a conditional group');
    if (take(/\?[aiLmsux-]+:/y)) refuse('a flag for only a part');
    const name = take(/\?P<([\p{L}_][\p{L}\d_]*)>/uy)?.[1];
    const kind = name ? '' : (take(/\?(?::|<?[=!])/y)?.[0] ?? '');
    if (!name && !kind && pattern[at] === '?') invalid('unknown extension, or flags that are not at the start');
    const number = kind ? 0 : ++groupCount;
    if (name) groupNames.set(groupNames.has(name) ? invalid(`redefinition of group name '${name}'`) : name, number);
    const inner = alternatives(depth + 1);
    if (!take(/\)/y)) invalid('missing ), unterminated subpattern');
    if (kind.includes('<') && inner.min !== inner.max) invalid('look-behind requires fixed-width pattern');
    const piece = { ...inner, source: `(${kind}${inner.source})`, isAssertion: false };
    if (number) closedGroups.set(number, piece);
    return kind === '' || kind === '?:' ? piece : { ...piece, source: `(?:${piece.source})`, min: 0, max: 0 };
  }

  for (let match = take(/\(\?([aimsux]+)\)/y); match; match = take(/\(\?([aimsux]+)\)/y)) flags += match[1];
  const { source, ways, degree } = alternatives(0);
  if (at < pattern.length) invalid('unbalanced parenthesis');
  if (references.some((number) => optionalGroups.has(number))) refuse('a reference to a group that may not match');
  const ignoreCase = flags.includes('i');
  if (ignoreCase && flags.includes('a')) refuse('the flags a and i together');
  const cost = (length: number): number => pattern.length * ways * (length + 1) ** degree;
  return { source, ignoreCase, groupCount, groupNames, forgetfulGroups, cost };
}
