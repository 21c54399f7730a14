import { entry } from '../python/callable.ts';
import { parseInteger } from '../python/numbers.ts';
import type { Py } from '../python/objects.ts';
import { codeEscape } from '../python/text.ts';
import { Float } from '../value.ts';
import {
  type Application,
  type Arguments,
  type BinaryOperator,
  type Comparison,
  type Expression,
  NO_ARGUMENTS,
} from './syntax.ts';
import type { Tokens } from './tokens.ts';

export const CONSTANTS: Readonly<Record<string, Py>> = {
  true: true,
  True: true,
  false: false,
  False: false,
  none: null,
  None: null,
};

const NONE: Expression = { kind: 'constant', value: null };
const COMPARISONS: readonly Comparison[] = ['==', '!=', '<', '<=', '>', '>=', 'in'];
/** From the loosest to the tightest. All group from the left: in Jinja, even `**`. */
const PRECEDENCE: readonly (readonly BinaryOperator[])[] = [['+', '-'], ['~'], ['*', '/', '//', '%'], ['**']];

/** An expression, or several with commas between, which make a tuple. */
export function parseTuple(tokens: Tokens, item: (tokens: Tokens) => Expression = parseExpression): Expression {
  const first = item(tokens);
  if (!tokens.at(',')) return first;
  const items = [first];
  while (tokens.skip(',') && !tokens.at('}}') && !tokens.at('%}') && !tokens.at(')')) items.push(item(tokens));
  return { kind: 'tuple', items };
}

export function parseExpression(tokens: Tokens): Expression {
  return tokens.nested(() => {
    let chosen = parseOr(tokens);
    while (tokens.skip('if')) {
      const test = parseOr(tokens);
      chosen = {
        kind: 'conditional',
        test,
        chosen,
        otherwise: tokens.skip('else') ? parseExpression(tokens) : undefined,
      };
    }
    return chosen;
  });
}

export function parseOr(tokens: Tokens): Expression {
  let left = parseAnd(tokens);
  while (tokens.skip('or')) left = { kind: 'or', left, right: parseAnd(tokens) };
  return left;
}

function parseAnd(tokens: Tokens): Expression {
  let left = parseNot(tokens);
  while (tokens.skip('and')) left = { kind: 'and', left, right: parseNot(tokens) };
  return left;
}

function parseNot(tokens: Tokens): Expression {
  if (tokens.skip('not')) return { kind: 'not', subject: tokens.nested(() => parseNot(tokens)) };
  const first = parseBinary(tokens, 0);
  const rest: [Comparison, Expression][] = [];
  for (;;) {
    const operator = tokens.skip('not', 'in') ? 'not in' : COMPARISONS.find((text) => tokens.skip(text));
    if (!operator) return rest.length === 0 ? first : { kind: 'compare', first, rest };
    rest.push([operator, parseBinary(tokens, 0)]);
  }
}

function parseBinary(tokens: Tokens, level: number): Expression {
  const operators = PRECEDENCE[level];
  if (!operators) return parseFilters(tokens, parseUnary(tokens));
  let left = parseBinary(tokens, level + 1);
  while (tokens.current.type === 'symbol' && operators.includes(tokens.current.text as BinaryOperator)) {
    const operator = tokens.next().text as BinaryOperator;
    left = { kind: 'binary', operator, left, right: parseBinary(tokens, level + 1) };
  }
  return left;
}

function parseUnary(tokens: Tokens): Expression {
  if (!tokens.at('-') && !tokens.at('+')) return parsePostfix(tokens, parsePrimary(tokens));
  const kind = tokens.next().text === '-' ? 'negative' : 'positive';
  return { kind, subject: tokens.nested(() => parseUnary(tokens)) };
}

function parsePrimary(tokens: Tokens): Expression {
  const { type, text, line } = tokens.current;
  if (type === 'name') {
    const value = entry(CONSTANTS, tokens.next().text);
    return value === undefined ? { kind: 'name', name: text, line } : { kind: 'constant', value };
  }
  if (type === 'string') {
    let value = '';
    while (tokens.current.type === 'string') value += parseString(tokens);
    return { kind: 'constant', value };
  }
  if (type === 'integer') {
    return {
      kind: 'constant',
      value: parseInteger(tokens.next().text, 0) ?? tokens.fail('an integer is too long', line),
    };
  }
  if (type === 'float') return { kind: 'constant', value: new Float(Number(tokens.next().text.replaceAll('_', ''))) };
  if (tokens.skip('[')) return { kind: 'list', items: tokens.listUntil(']', () => parseExpression(tokens)) };
  if (tokens.skip('{')) return { kind: 'dict', pairs: tokens.listUntil('}', () => parsePair(tokens)) };
  if (tokens.skip('(', ')')) return { kind: 'tuple', items: [] };
  if (!tokens.skip('(')) tokens.unexpected('an expression');
  const inner = parseTuple(tokens);
  tokens.expect(')');
  return inner;
}

const ESCAPE = /\\(?:([0-7]{1,3})|(x[\da-fA-F]{2}|u[\da-fA-F]{4}|U00(?:0[\da-fA-F]|10)[\da-fA-F]{4})|(.))/gsu;
const ESCAPES: Readonly<Record<string, string>> = {
  '\n': '',
  '\\': '\\',
  "'": "'",
  '"': '"',
  a: '\x07',
  b: '\b',
  f: '\f',
  n: '\n',
  r: '\r',
  t: '\t',
  v: '\v',
};

function parseString(tokens: Tokens): string {
  const { text, line } = tokens.next();
  return text.slice(1, -1).replace(ESCAPE, (whole, octal?: string, hex?: string, char = '') => {
    if (octal) return String.fromCharCode(Number.parseInt(octal, 8));
    if (hex) {
      const code = Number.parseInt(hex.slice(1), 16);
      return code >= 0xd800 && code <= 0xdfff ? tokens.unsupported('an escaped surrogate') : String.fromCodePoint(code);
    }
    if (char === 'N') tokens.unsupported('\\N{...} in a string');
    if ('xuU'.includes(char)) tokens.fail(`a malformed \\${char} escape in a string`, line);
    // Jinja escapes what is not ASCII before it reads escapes, so a backslash before an accent shows that escape.
    return char > '\x7f' ? codeEscape(char) : (ESCAPES[char] ?? whole);
  });
}

function parsePair(tokens: Tokens): [Expression, Expression] {
  const key = parseExpression(tokens);
  tokens.expect(':');
  return [key, parseExpression(tokens)];
}

function parsePostfix(tokens: Tokens, primary: Expression): Expression {
  for (let subject = primary; ; ) {
    if (tokens.skip('.')) {
      if (tokens.current.type === 'integer') subject = { kind: 'item', subject, key: parsePrimary(tokens) };
      else subject = { kind: 'attribute', subject, name: tokens.name() };
    } else if (tokens.skip('[')) subject = parseSubscript(tokens, subject);
    else if (tokens.at('(')) subject = { kind: 'call', subject, args: parseArguments(tokens) };
    else return subject;
  }
}

function parseSubscript(tokens: Tokens, subject: Expression): Expression {
  if (tokens.skip(']')) return { kind: 'item', subject, key: { kind: 'tuple', items: [] } };
  const bound = (): Expression => (tokens.at(':') || tokens.at(']') ? NONE : parseExpression(tokens));
  const start = bound();
  let result: Expression;
  if (tokens.skip(':')) {
    result = { kind: 'slice', subject, start, stop: bound(), step: tokens.skip(':') ? bound() : NONE };
  } else {
    const items = [start];
    while (tokens.skip(',')) items.push(parseExpression(tokens));
    result = { kind: 'item', subject, key: items.length === 1 ? start : { kind: 'tuple', items } };
  }
  tokens.expect(']');
  return result;
}

function parseArguments(tokens: Tokens): Arguments {
  const positional: Expression[] = [];
  const named: [string, Expression][] = [];
  let spread: Expression | undefined;
  let spreadNamed: Expression | undefined;
  tokens.expect('(');
  tokens.listUntil(')', () => {
    if (spreadNamed) tokens.fail('an argument follows **');
    if (tokens.skip('**')) spreadNamed = parseExpression(tokens);
    else if (tokens.atName() && tokens.at('=', 1)) {
      const name = tokens.name();
      if (named.some(([other]) => other === name)) tokens.fail(`keyword argument repeated: ${name}`);
      tokens.next();
      named.push([name, parseExpression(tokens)]);
    } else if (!spread && tokens.skip('*')) spread = parseExpression(tokens);
    else if (spread || named.length > 0) tokens.fail('a positional argument follows a keyword argument or *');
    else positional.push(parseExpression(tokens));
  });
  return { positional, named, spread, spreadNamed };
}

function parseDottedName(tokens: Tokens): string {
  let name = tokens.name();
  while (tokens.skip('.')) name += `.${tokens.name()}`;
  return name;
}

export function parseFilter(tokens: Tokens): Application {
  const { line } = tokens.current;
  return { line, name: parseDottedName(tokens), args: tokens.at('(') ? parseArguments(tokens) : NO_ARGUMENTS };
}

function parseFilters(tokens: Tokens, first: Expression): Expression {
  for (let subject = first; ; ) {
    if (tokens.skip('|')) subject = { kind: 'filter', subject, ...parseFilter(tokens) };
    else if (tokens.skip('is', 'not')) subject = { kind: 'not', subject: parseTest(tokens, subject) };
    else if (tokens.skip('is')) subject = parseTest(tokens, subject);
    else if (tokens.at('(')) subject = { kind: 'call', subject, args: parseArguments(tokens) };
    else return subject;
  }
}

/** One argument may follow a test without brackets, as in `is divisibleby 3`. */
function parseTest(tokens: Tokens, subject: Expression): Expression {
  const test = { kind: 'test', subject, ...parseFilter(tokens) } as const;
  const startsValue = /^(name|string|integer|float)$/.test(tokens.current.type) || tokens.at('[') || tokens.at('{');
  if (test.args !== NO_ARGUMENTS || !startsValue || ['else', 'or', 'and'].some((word) => tokens.at(word))) return test;
  if (tokens.at('is')) tokens.fail("tests cannot be chained with 'is'");
  return { ...test, args: { positional: [parsePostfix(tokens, parsePrimary(tokens))], named: [] } };
}
