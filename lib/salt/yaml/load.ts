import { type Alias, isAlias, isMap, isScalar, isSeq, type ParsedNode, type Scalar, type YAMLMap } from 'yaml';
import { str } from '../python/text.ts';
import { type Dict, Float, isDict, type Value } from '../value.ts';
import { blockText } from './block.ts';
import { plainScalar } from './scalars.ts';
import { parseSimple } from './simple.ts';
import { lineAt, MAX_DEPTH, readSyntax, type Syntax } from './syntax.ts';

/** How many values a file's aliases may stand for in all. A hundred characters of text count as a value. */
export const MAX_ALIASED_VALUES = 1_000_000;

const CORE_TAG = 'tag:yaml.org,2002:';

/** Turns a scalar's text into its value, for a caller that gives some texts a meaning of its own. */
export type ScalarReader = (text: string, plain: boolean) => Value | undefined;

/** Salt's SLS loader. As there, an alias is the very object of its anchor. */
export function parseYaml(text: string, file: string, readScalar?: ScalarReader): Value {
  const simple = readScalar ? undefined : parseSimple(text);
  if (simple) return simple;
  const syntax = readSyntax(text, file);
  return new Loader(syntax, readScalar).load(syntax.root, 0);
}

/** The line of the key or list item at `path`, or of the nearest thing above it that exists. */
export function keyLine(text: string, path: readonly (string | number)[]): number | undefined {
  const syntax = readSyntax(text, '');
  let node: ParsedNode | null | undefined = syntax.root;
  let offset: number | undefined;
  for (const step of path) {
    if (isMap(node)) {
      const pair = node.items.find(({ key }) => isScalar(key) && key.value === String(step));
      offset = pair?.key.range[0] ?? offset;
      node = pair?.value as ParsedNode | null | undefined;
    } else {
      node = isSeq(node) ? (node.items[Number(step)] as ParsedNode | undefined) : undefined;
      offset = node?.range[0] ?? offset;
    }
  }
  return offset === undefined ? undefined : lineAt(syntax.text, offset);
}

interface Anchored {
  readonly value: Value;
  readonly size: number;
  readonly height: number;
}

class Loader {
  /** An anchor has no entry while its own node is being read. */
  readonly #anchors = new Map<string, Anchored | undefined>();
  #size = 0;
  #aliased = 0;
  #deepest = 0;
  #inBrackets = false;

  constructor(
    private readonly syntax: Syntax,
    private readonly readScalar?: ScalarReader,
  ) {}

  load(node: ParsedNode | null, depth: number): Value {
    if (node === null) return null;
    if (isAlias(node)) return this.#alias(node, depth);
    const { anchor } = node;
    if (anchor === undefined) return this.#content(node, depth);

    if (!/^[\w-]+$/.test(anchor)) this.#fail(`an anchor's name takes only letters, digits, - and _`, node);
    if (this.#anchors.has(anchor)) this.#fail(`found duplicate anchor '${anchor}'`, node);
    this.#anchors.set(anchor, undefined);
    const [size, deepest] = [this.#size, this.#deepest];
    this.#deepest = depth;
    const value = this.#content(node, depth);
    this.#anchors.set(anchor, { value, size: this.#size - size, height: this.#deepest - depth });
    this.#deepest = Math.max(deepest, this.#deepest);
    return value;
  }

  #alias(node: Alias.Parsed, depth: number): Value {
    const anchored = this.#anchors.get(node.source);
    if (!anchored) {
      const circular = this.#anchors.has(node.source);
      this.#fail(
        circular ? 'an alias refers to itself' : 'found an undefined alias; quote a value that starts with *',
        node,
      );
    }
    this.#size += anchored.size;
    this.#aliased += anchored.size;
    this.#deepest = Math.max(this.#deepest, depth + anchored.height);
    if (this.#aliased > MAX_ALIASED_VALUES)
      this.#fail(`aliases expand to more than ${MAX_ALIASED_VALUES} values`, node);
    if (this.#deepest > MAX_DEPTH) this.#fail(`YAML is nested more than ${MAX_DEPTH} deep`, node);
    return anchored.value;
  }

  #content(node: Exclude<ParsedNode, Alias.Parsed>, depth: number): Value {
    this.#size += 1;
    this.#deepest = Math.max(this.#deepest, depth);
    if (isScalar(node)) return this.#scalar(node);
    const tags = isMap(node) ? ['map', 'omap'] : ['seq'];
    if (node.tag && !tags.includes(node.tag.replace(CORE_TAG, ''))) this.#refuseTag(node);

    const outer = this.#inBrackets;
    this.#inBrackets = outer || node.flow === true;
    const value = isMap(node) ? this.#mapping(node, depth + 1) : node.items.map((item) => this.load(item, depth + 1));
    this.#inBrackets = outer;
    return value;
  }

  #mapping(node: YAMLMap.Parsed, depth: number): Dict {
    const own: Dict = new Map();
    const seen = new Set<Value>();
    const merged: [Dict, ParsedNode][] = [];
    const add = (mapping: Dict, key: Value, value: Value, at: ParsedNode): void => {
      if (seen.has(identity(key))) this.#fail(`found conflicting ID '${str(key)}'`, at);
      seen.add(identity(key));
      mapping.set(key, value);
    };

    for (const pair of node.items) {
      const bare = isScalar(pair.key) && pair.key.type === 'PLAIN' && !pair.key.tag ? pair.key.value : undefined;
      if (bare === '<<') {
        const value = this.load(pair.value, depth - 1);
        for (const source of Array.isArray(value) ? value.toReversed() : [value]) {
          if (!isDict(source)) this.#fail('expected a mapping or list of mappings for merging', pair.key);
          merged.push([source, pair.key]);
        }
        continue;
      }
      if (bare === '') this.#fail('a key is missing before the colon', pair.key);
      const key = bare === '=' ? bare : this.load(pair.key, depth);
      if (isDict(key) || Array.isArray(key)) {
        this.#fail('a list or mapping cannot be a key; is this a double curly brace that was not rendered?', pair.key);
      }
      add(own, key, this.load(pair.value, depth), pair.key);
    }
    if (merged.length === 0) return own;

    // Salt lets the mapping override what it merges, but not one merged mapping another.
    const mapping: Dict = new Map();
    for (const [source, at] of merged) {
      for (const [key, value] of source) if (!own.has(key)) add(mapping, key, value, at);
    }
    return new Map([...mapping, ...own]);
  }

  #scalar(node: Scalar.Parsed): Value {
    const plain = node.type === 'PLAIN';
    const token = node.srcToken;
    const text = token?.type === 'block-scalar' ? blockText(this.syntax.text, token) : node.source;
    // The package takes the `''` of a file that ends in mid-string for the closing quote.
    if (token?.type === 'single-quoted-scalar' && token.source.split("'").length % 2 === 0) {
      this.#fail('invalid YAML: the closing quote is missing', node);
    }
    this.#size += Math.floor(text.length / 100);
    if (plain && this.#inBrackets && /^[:?]/.test(text)) {
      this.#fail('inside brackets, quote a value that starts with : or ?', node);
    }
    const custom = this.readScalar?.(text, plain && !node.tag);
    if (custom !== undefined) return custom;
    if (node.tag) return this.#tagged(node, text);
    const value = plain ? plainScalar(text) : text;
    return value === undefined ? this.#fail('Salt cannot read this value unless it is quoted', node) : value;
  }

  #tagged(node: Scalar.Parsed, text: string): Value {
    const tag = node.tag?.replace(CORE_TAG, '');
    if (tag === 'str' || tag === 'python/unicode' || tag === 'timestamp') return text;
    if (tag === 'binary') return Buffer.from(text, 'base64');
    if (tag === 'null') return null;
    if (tag !== 'int' && tag !== 'bool' && tag !== 'float') return this.#refuseTag(node);

    const value = plainScalar(tag === 'bool' ? text.toLowerCase() : text);
    if (tag === 'int' && (typeof value === 'number' || typeof value === 'bigint')) return value;
    if (tag === 'bool' && typeof value === 'boolean') return value;
    if (tag === 'float' && value instanceof Float) return value;
    if (tag === 'float' && /^[-+]?\d+(?:\.\d*)?(?:[eE][-+]?\d+)?$/.test(text)) return new Float(Number(text));
    return this.#fail(`this value is not supported as a !!${tag}`, node);
  }

  #refuseTag(node: ParsedNode): never {
    // Only a core tag is named: any other is as likely a password that starts with `!`.
    const core = node.tag?.startsWith(CORE_TAG) ? node.tag.replace(CORE_TAG, '!!') : undefined;
    return this.#fail(
      core ? `the YAML tag ${core} is not supported` : 'YAML tags are not supported; quote a value that starts with !',
      node,
    );
  }

  #fail(reason: string, node: ParsedNode): never {
    return this.syntax.fail(reason, node.range[0]);
  }
}

/** To Python, `1`, `1.0` and `True` are one key. */
function identity(key: Value): Value {
  if (typeof key === 'boolean') return Number(key);
  return key instanceof Float ? key.value : key;
}
