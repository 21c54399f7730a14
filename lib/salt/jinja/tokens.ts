import { LIMITS } from '../python/limits.ts';
import { SourceError } from '../source-error.ts';
import { UnsupportedError } from './errors.ts';
import type { Token } from './lexer.ts';

/** The parsers' place in a template. */
export class Tokens {
  #at = 0;
  #depth = 0;

  constructor(
    private readonly tokens: readonly Token[],
    readonly file: string,
  ) {}

  get current(): Token {
    return this.tokens[this.#at] as Token;
  }

  next(): Token {
    const token = this.current;
    if (token.type !== 'end') this.#at++;
    return token;
  }

  /** Whether this keyword, symbol or delimiter stands here, or `ahead` tokens further on. */
  at(text: string, ahead = 0): boolean {
    const token = this.tokens[this.#at + ahead];
    return token?.text === text && token.type !== 'text';
  }

  atName(): boolean {
    return this.current.type === 'name';
  }

  /** Moves past these words if all of them stand here. */
  skip(first: string, second?: string): boolean {
    if (!this.at(first) || (second !== undefined && !this.at(second, 1))) return false;
    this.#at += second === undefined ? 1 : 2;
    return true;
  }

  expect(text: string): void {
    if (!this.skip(text)) this.unexpected(`'${text}'`);
  }

  name(): string {
    return this.atName() ? this.next().text : this.unexpected('a name');
  }

  /** Items with commas between them, and perhaps after the last, up to and including `close`. */
  listUntil<T>(close: string, item: () => T): T[] {
    const items: T[] = [];
    while (!this.skip(close)) {
      items.push(item());
      if (!this.at(close) && !this.skip(',')) this.unexpected(`',' or '${close}'`);
    }
    return items;
  }

  nested<T>(parse: () => T): T {
    if (++this.#depth > LIMITS.depth)
      this.fail(`the template is nested deeper than the limit of ${LIMITS.depth} levels`);
    const result = parse();
    this.#depth--;
    return result;
  }

  unexpected(wanted: string): never {
    const { type, text } = this.current;
    const quotable = type !== 'string' && type !== 'text' && type !== 'end';
    return this.fail(
      `expected ${wanted}, got ${quotable ? `'${text}'` : type === 'end' ? `the ${text}` : `a ${type}`}`,
    );
  }

  fail(reason: string, line = this.current.line): never {
    throw new SourceError(reason, this.file, line);
  }

  unsupported(feature: string): never {
    throw new UnsupportedError(`${feature} is not supported`, this.file, this.current.line);
  }
}
