import { entry } from '../python/callable.ts';
import { CONSTANTS, parseExpression, parseFilter, parseOr, parseTuple } from './parse-expression.ts';
import {
  type Application,
  type Expression,
  type Format,
  NO_ARGUMENTS,
  type Signature,
  type Statement,
  type StatementOf,
  type Tag,
  type Target,
} from './syntax.ts';
import type { Tokens } from './tokens.ts';

/** Reads statements up to one of the tags in `ends`, and stops at that tag's name. */
export function parseStatements(tokens: Tokens, ends: readonly string[] = []): Statement[] {
  const statements: Statement[] = [];
  const opened = tokens.current.line;
  for (let token = tokens.next(); token.type !== 'end'; token = tokens.next()) {
    const { line } = token;
    if (token.type === 'text') statements.push({ kind: 'text', text: token.text, line });
    else if (token.type === '{{') {
      statements.push({ kind: 'print', value: parseTuple(tokens), line });
      tokens.expect('}}');
    } else {
      if (ends.some((end) => tokens.at(end))) return statements;
      const name = tokens.name();
      const hint = ends.length > 0 ? `, where the open block needs '${ends.at(-1)}'` : '';
      const parse = entry(TAGS, name) ?? tokens.fail(`unknown tag '${name}'${hint}`, line);
      statements.push({ ...tokens.nested(() => parse(tokens, line)), line });
      tokens.expect('%}');
    }
  }
  return ends.length === 0 ? statements : tokens.fail(`the block has no '${ends.at(-1)}'`, opened);
}

function parseBody(tokens: Tokens, ...ends: string[]): Statement[] {
  tokens.skip(':');
  tokens.expect('%}');
  return parseStatements(tokens, ends);
}

function parseBodyThrough(tokens: Tokens, end: string): Statement[] {
  const body = parseBody(tokens, end);
  tokens.next();
  return body;
}

function parseVariable(tokens: Tokens): string {
  const name = tokens.name();
  return entry(CONSTANTS, name) === undefined ? name : tokens.fail(`cannot assign to '${name}'`);
}

function parseTarget(tokens: Tokens, withNamespace = false): Target {
  const one = (): Target => {
    if (tokens.skip('(')) {
      const inner = tokens.nested(() => parseTarget(tokens));
      tokens.expect(')');
      return inner;
    }
    const name = parseVariable(tokens);
    return withNamespace && tokens.skip('.') ? { namespace: name, attribute: tokens.name() } : name;
  };
  const first = one();
  if (!tokens.at(',')) return first;
  const targets = [first];
  while (tokens.skip(',') && !tokens.at(')') && !tokens.at('%}')) targets.push(one());
  return targets;
}

function parseFilterChain(tokens: Tokens): Application[] {
  const filters: Application[] = [];
  while (tokens.skip('|')) filters.push(parseFilter(tokens));
  return filters;
}

function parseParameters(tokens: Tokens): Signature['parameters'] {
  const seen = new Set<string>();
  let optional = false;
  tokens.expect('(');
  return tokens.listUntil(')', () => {
    const name = parseVariable(tokens);
    if (seen.has(name)) tokens.fail(`duplicate parameter '${name}'`);
    seen.add(name);
    const fallback = tokens.skip('=') ? parseExpression(tokens) : undefined;
    if (optional && !fallback) tokens.fail('a parameter without a default follows one with a default');
    if (tokens.skip(',', ')')) tokens.fail('a comma cannot end the parameters');
    optional = fallback !== undefined;
    return { name, fallback };
  });
}

function parseContext(tokens: Tokens): boolean | undefined {
  if (tokens.skip('with', 'context')) return true;
  return tokens.skip('without', 'context') ? false : undefined;
}

function parseIf(tokens: Tokens): Tag {
  const branches: StatementOf<'if'>['branches'] = [];
  do {
    const { line } = tokens.current;
    branches.push({ line, test: parseTuple(tokens, parseOr), body: parseBody(tokens, 'elif', 'else', 'endif') });
  } while (tokens.skip('elif'));
  return { kind: 'if', branches, otherwise: tokens.next().text === 'else' ? parseBodyThrough(tokens, 'endif') : [] };
}

function parseFor(tokens: Tokens): Tag {
  const target = parseTarget(tokens);
  tokens.expect('in');
  const items = parseTuple(tokens, parseOr);
  const test = tokens.skip('if') ? parseExpression(tokens) : undefined;
  const recursive = tokens.skip('recursive');
  const body = parseBody(tokens, 'else', 'endfor');
  const otherwise = tokens.next().text === 'else' ? parseBodyThrough(tokens, 'endfor') : [];
  return { kind: 'for', target, items, test, recursive, body, otherwise };
}

function parseSet(tokens: Tokens): Tag {
  const target = parseTarget(tokens, true);
  if (tokens.skip('=')) return { kind: 'set', target, value: parseTuple(tokens) };
  return { kind: 'capture', target, filters: parseFilterChain(tokens), body: parseBodyThrough(tokens, 'endset') };
}

function parseWith(tokens: Tokens): Tag {
  const bindings: [Target, Expression][] = [];
  while (!tokens.at('%}')) {
    if (bindings.length > 0) tokens.expect(',');
    const target = parseTarget(tokens);
    tokens.expect('=');
    bindings.push([target, parseExpression(tokens)]);
  }
  return { kind: 'with', bindings, body: parseBodyThrough(tokens, 'endwith') };
}

function parseCall(tokens: Tokens): Tag {
  const parameters = tokens.at('(') ? parseParameters(tokens) : [];
  const call = parseExpression(tokens);
  if (call.kind !== 'call') return tokens.fail("'call' needs a call of a macro");
  return { ...call, parameters, body: parseBodyThrough(tokens, 'endcall') };
}

function parseImport(tokens: Tokens, format?: Format): Tag {
  const template = parseExpression(tokens);
  tokens.expect('as');
  return {
    kind: 'import',
    template,
    format,
    target: parseVariable(tokens),
    withContext: parseContext(tokens) ?? false,
  };
}

function parseFrom(tokens: Tokens): Tag {
  const template = parseExpression(tokens);
  const names: [string, string][] = [];
  let withContext: boolean | undefined;
  tokens.expect('import');
  do {
    withContext = parseContext(tokens);
    if (withContext !== undefined) break;
    const name = parseVariable(tokens);
    if (name.startsWith('_')) tokens.fail('names that start with an underscore cannot be imported');
    names.push([name, tokens.skip('as') ? parseVariable(tokens) : name]);
    withContext = parseContext(tokens);
  } while (withContext === undefined && tokens.skip(','));
  return { kind: 'from', template, names, withContext: withContext ?? false };
}

function parseBlock(tokens: Tokens): Tag {
  const name = tokens.name();
  const scoped = tokens.skip('scoped');
  const required = tokens.skip('required');
  const body = parseBodyThrough(tokens, 'endblock');
  if (required && body.some((part) => part.kind !== 'text' || part.text.trim() !== '')) {
    tokens.fail('a required block can hold only comments and whitespace');
  }
  tokens.skip(name);
  return { kind: 'block', name, scoped, required, body };
}

function parseLoad(tokens: Tokens, format: Format, line: number): Tag {
  tokens.expect('as');
  const filters = [{ name: `load_${format}`, args: NO_ARGUMENTS, line }];
  return { kind: 'capture', target: parseTarget(tokens), filters, body: parseBodyThrough(tokens, 'endload') };
}

const TAGS: Readonly<Record<string, (tokens: Tokens, line: number) => Tag>> = {
  autoescape: (tokens) => tokens.unsupported("the tag 'autoescape'"),
  block: parseBlock,
  break: () => ({ kind: 'break' }),
  call: parseCall,
  continue: () => ({ kind: 'continue' }),
  do: (tokens) => ({ kind: 'do', value: parseTuple(tokens) }),
  extends: (tokens) => ({ kind: 'extends', template: parseExpression(tokens) }),
  filter: (tokens) => ({
    kind: 'filter',
    filters: [parseFilter(tokens), ...parseFilterChain(tokens)],
    body: parseBodyThrough(tokens, 'endfilter'),
  }),
  for: parseFor,
  from: parseFrom,
  if: parseIf,
  import: (tokens) => parseImport(tokens),
  import_json: (tokens) => parseImport(tokens, 'json'),
  import_text: (tokens) => parseImport(tokens, 'text'),
  import_yaml: (tokens) => parseImport(tokens, 'yaml'),
  include: (tokens) => ({
    kind: 'include',
    template: parseExpression(tokens),
    ignoreMissing: tokens.skip('ignore', 'missing'),
    withContext: parseContext(tokens) ?? true,
  }),
  load_json: (tokens, line) => parseLoad(tokens, 'json', line),
  load_text: (tokens, line) => parseLoad(tokens, 'text', line),
  load_yaml: (tokens, line) => parseLoad(tokens, 'yaml', line),
  macro: (tokens) => ({
    kind: 'macro',
    name: parseVariable(tokens),
    parameters: parseParameters(tokens),
    body: parseBodyThrough(tokens, 'endmacro'),
  }),
  print: (tokens) => ({ kind: 'print', value: parseExpression(tokens) }),
  profile: (tokens) => {
    tokens.expect('as');
    return { kind: 'profile', label: parseExpression(tokens), body: parseBodyThrough(tokens, 'endprofile') };
  },
  set: parseSet,
  with: parseWith,
};
