/** Writes YAML as Salt's `yaml` filter does, down to its quoting and line breaks: templates embed the text in strings. */
import { repr } from '../python/text.ts';
import { type Dict, Extension, Float, isDict, type Value } from '../value.ts';
import { plainScalar } from './scalars.ts';

export interface DumpOptions {
  /** `true`: brackets throughout, the default. `false`: none. `null`: only around collections of scalars. */
  readonly flow?: boolean | null;
  /** The default is true. */
  readonly sortKeys?: boolean;
}

const WIDTH = 80;
const MAX_SIMPLE_KEY = 128;
const TIMESTAMP =
  /^\d{4}-(?:\d\d-\d\d|\d\d?-\d\d?(?:[Tt]|[ \t]+)\d\d?:\d\d:\d\d(?:\.\d*)?(?:[ \t]*(?:Z|[-+]\d\d?(?::\d\d)?))?)$/;
const NEEDS_ESCAPES = /[^\n\x20-\x7e\xa0-\u2027\u202a-\ud7ff\ue000-\ufefe\uff00-\ufffd]| \n|\n /;
const NOT_PLAIN = /^(?:---|\.\.\.|[#,[\]{}&*!|>'"%@` ]|[-?](?: |$))|:(?: |$)| #| $|\n/;
const NOT_PLAIN_IN_FLOW = /[,?[\]{}:]/;
const ESCAPES = new Map(
  [...'\0\x07\b\t\n\v\f\r\x1b"\\\x85\u2028\u2029'].map((character, index) => [character, '0abtnvfre"\\NLP'[index]]),
);

export function dumpYaml(value: Value, { flow = true, sortKeys = true }: DumpOptions = {}): string {
  const writer = new Writer(flow, sortKeys);
  writer.node(value, { indent: -1, inFlow: false });
  return writer.text.trim();
}

interface Place {
  /** Of the enclosing collection; -1 at the root. */
  readonly indent: number;
  readonly inFlow: boolean;
  readonly role?: 'key' | 'value';
}

class Writer {
  text = '';
  #column = 0;
  /** Whether the line so far is only indentation and block indicators. */
  #atStart = true;
  #afterSpace = true;

  constructor(
    private readonly flow: boolean | null,
    private readonly sortKeys: boolean,
  ) {}

  node(value: Value, place: Place): void {
    if (!isCollection(value)) {
      this.#scalar(value, place);
      return;
    }
    const members = isDict(value) ? [...value.values()] : value;
    const flow = place.inFlow || members.length === 0 || (this.flow ?? !members.some(isCollection));
    if (flow) this.#flow(value, place);
    else this.#block(value, place);
  }

  #flow(value: Dict | Value[], place: Place): void {
    const indent = Math.max(place.indent, 0) + 2;
    const inside = { indent, inFlow: true };
    const separate = (index: number): void => {
      if (index > 0) this.#write(',');
      if (this.#column > WIDTH) this.#newLine(indent);
    };
    this.#word(isDict(value) ? '{' : '[');
    this.#afterSpace = true;
    for (const [index, [key, item]] of this.#entries(value).entries()) {
      separate(index);
      if (isDict(value)) this.#pair(key, item, inside);
      else this.node(item, inside);
    }
    this.#write(isDict(value) ? '}' : ']');
  }

  #block(value: Dict | Value[], place: Place): void {
    const flush = Array.isArray(value) && place.role === 'value' && !this.#atStart;
    const indent = place.indent < 0 ? 0 : place.indent + (flush ? 0 : 2);
    for (const [key, item] of this.#entries(value)) {
      this.#newLine(indent);
      if (isDict(value)) {
        this.#pair(key, item, { indent, inFlow: false });
      } else {
        this.#word('-');
        this.#atStart = true;
        this.node(item, { indent, inFlow: false });
      }
    }
  }

  #pair(key: Value, value: Value, place: Place): void {
    if (typeof key === 'string' && (Buffer.byteLength(key) > MAX_SIMPLE_KEY || key.includes('\n'))) {
      this.#word('?');
      this.node(key, place);
      if (!place.inFlow || this.#column > WIDTH) this.#newLine(place.indent);
      this.#word(':');
      this.#atStart = !place.inFlow;
    } else {
      this.node(key, { ...place, role: 'key' });
      this.#write(':');
    }
    this.node(value, { ...place, role: 'value' });
  }

  #entries(value: Dict | Value[]): [Value, Value][] {
    const entries: [Value, Value][] = [...value.entries()];
    const comparable = ['string', 'number'].some((type) => entries.every(([key]) => typeof key === type));
    return this.sortKeys && comparable ? entries.sort(([a], [b]) => ((a as string) < (b as string) ? -1 : 1)) : entries;
  }

  #scalar(value: Exclude<Value, Dict | Value[]>, place: Place): void {
    if (typeof value !== 'string') {
      this.#word(literal(value));
      return;
    }
    const indent = Math.max(place.indent, 0) + 2;
    const width = place.role === 'key' ? Number.POSITIVE_INFINITY : WIDTH;
    if (NEEDS_ESCAPES.test(value)) {
      this.#doubleQuoted(value, indent, width);
      return;
    }
    const plain =
      plainScalar(value) === value &&
      !TIMESTAMP.test(value) &&
      !NOT_PLAIN.test(value) &&
      !(place.inFlow && NOT_PLAIN_IN_FLOW.test(value));
    this.#word(plain ? '' : "'");
    const pieces = (plain ? value : value.replaceAll("'", "''")).split(/( +|\n+)/).filter(Boolean);
    for (const [index, piece] of pieces.entries()) {
      if (piece.startsWith('\n')) {
        this.text += piece;
        this.#newLine(indent);
      } else if (piece === ' ' && this.#column > width && index > 0 && index < pieces.length - 1) {
        this.#newLine(indent);
      } else {
        this.#write(piece);
      }
    }
    if (!plain) this.#write("'");
  }

  #doubleQuoted(value: string, indent: number, width: number): void {
    const characters = [...value];
    this.#word('"');
    for (const [index, character] of characters.entries()) {
      const inside = index > 0 && index < characters.length - 1;
      if (character === ' ' && inside && characters[index - 1] !== ' ' && this.#column > width) {
        this.#newLine(indent);
        if (characters[index + 1] === ' ') this.#write('\\');
      } else {
        this.#write(escaped(character));
      }
    }
    this.#write('"');
  }

  #newLine(indent: number): void {
    if (!this.#atStart || this.#column > indent || (this.#column === indent && !this.#afterSpace)) {
      this.text += '\n';
      this.#column = 0;
    }
    this.#write(' '.repeat(indent - this.#column));
    this.#atStart = true;
    this.#afterSpace = true;
  }

  #word(text: string): void {
    this.#write(this.#afterSpace ? text : ` ${text}`);
  }

  #write(text: string): void {
    this.text += text;
    this.#column += text.length;
    this.#atStart = false;
    this.#afterSpace = false;
  }
}

function isCollection(value: Value): value is Dict | Value[] {
  return isDict(value) || Array.isArray(value);
}

function literal(value: Exclude<Value, Dict | Value[] | string>): string {
  if (value instanceof Uint8Array) return `!!binary "${Buffer.from(value).toString('base64')}"`;
  if (value instanceof Extension) return `'${Buffer.from(value.data).toString()}'`;
  if (!(value instanceof Float)) return String(value);
  // YAML 1.1 reads a float only if it has a point.
  return repr(value)
    .replace(/inf|nan/, '.$&')
    .replace(/^(-?\d+)e/, '$1.0e');
}

function escaped(character: string): string {
  const short = ESCAPES.get(character);
  if (short) return `\\${short}`;
  if (!NEEDS_ESCAPES.test(character)) return character;
  const hex = (character.codePointAt(0) ?? 0).toString(16).toUpperCase();
  if (hex.length <= 2) return `\\x${hex.padStart(2, '0')}`;
  return hex.length <= 4 ? `\\u${hex.padStart(4, '0')}` : `\\U${hex.padStart(8, '0')}`;
}
