/** The `yaml` package reads YAML 1.2; Salt reads with libyaml. This closes the gaps that real files fall into. */
import { Composer, type CST, type Document, Lexer, Parser, type YAMLError } from 'yaml';
import { SourceError } from '../source-error.ts';

export interface Syntax {
  /** The text that the nodes' ranges point into. */
  readonly text: string;
  readonly root: Document.Parsed['contents'];
  fail(reason: string, offset: number): never;
}

export const MAX_DEPTH = 100;

// biome-ignore lint/suspicious/noControlCharactersInRegex: finding them is the point
const UNPRINTABLE = /[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]/;
const UNICODE_LINE_BREAK = /[\x85\u2028\u2029]/;

type LexerStep = Generator<string, unknown>;

interface LexerInternals {
  indentNext: number;
  lex(source: string): Iterable<string>;
  parseFlowCollection(): LexerStep;
  parseQuotedScalar(): LexerStep;
}

/** libyaml ignores indentation inside brackets and quotes, and Salt's own `yaml` filter wraps lines that rely on it. */
class LenientLexer extends (Lexer as unknown as new () => LexerInternals) {
  override parseFlowCollection(): LexerStep {
    return this.#atAnyIndent(super.parseFlowCollection());
  }

  override parseQuotedScalar(): LexerStep {
    return this.#atAnyIndent(super.parseQuotedScalar());
  }

  *#atAnyIndent(step: LexerStep): LexerStep {
    const indent = this.indentNext;
    this.indentNext = 0;
    const next = yield* step;
    this.indentNext = indent;
    return next;
  }
}

export function lineAt(text: string, offset: number): number {
  return text.slice(0, offset).split('\n').length;
}

export function readSyntax(source: string, file: string): Syntax {
  const text = source.replace(/^\ufeff/, '').replace(/\r\n?/g, '\n');
  const fail = (reason: string, offset: number): never => {
    throw new SourceError(reason, file, lineAt(text, offset));
  };
  const unprintable = UNPRINTABLE.exec(text);
  if (unprintable) fail(`YAML does not allow the control character ${codePoint(unprintable[0])}`, unprintable.index);
  const lineBreak = UNICODE_LINE_BREAK.exec(text);
  if (lineBreak) {
    fail(`the line break ${codePoint(lineBreak[0])} is not supported; escape it in double quotes`, lineBreak.index);
  }

  const composer = new Composer({
    schema: 'failsafe',
    uniqueKeys: false,
    merge: false,
    resolveKnownTags: false,
    keepSourceTokens: true,
  });
  const [document, second] = composer.compose(tokens(text, fail));
  const error = document?.errors.find((candidate) => !libyamlAllows(candidate));
  if (error) fail(`invalid YAML: ${describe(error)}`, error.pos[0]);
  if (second) fail('expected a single YAML document, but another starts here', second.range[0]);
  return { text, root: document?.contents ?? null, fail };
}

function tokens(text: string, fail: Syntax['fail']): CST.Token[] {
  const parser = new Parser();
  const result: CST.Token[] = [];
  for (const lexeme of new LenientLexer().lex(text)) {
    for (const token of parser.next(lexeme)) result.push(token);
    if (parser.stack.length > MAX_DEPTH + 2) fail(`YAML is nested more than ${MAX_DEPTH} deep`, parser.offset);
  }
  result.push(...parser.end());
  return result;
}

function libyamlAllows(error: YAMLError): boolean {
  return error.message.startsWith('Comments must be separated');
}

/** The package quotes the text that it stumbled on, which may be a secret. */
function describe(error: YAMLError): string {
  if (error.code === 'BAD_DQ_ESCAPE') return 'an unknown escape sequence in double quotes';
  if (error.code === 'BLOCK_AS_IMPLICIT_KEY')
    return 'mapping values are not allowed here; check quotes and indentation';
  return error.message.replace(/: .*/s, '');
}

function codePoint(character: string): string {
  return `U+${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}`;
}
