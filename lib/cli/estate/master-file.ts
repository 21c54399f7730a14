import { existsSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { KeyPath } from '../../master/config/fields.ts';
import { equals } from '../../salt/python/compare.ts';
import { isGlob } from '../../salt/targeting/glob.ts';
import { type Dict, isDict, textOf, type Value } from '../../salt/value.ts';
import { keyLine, parseYaml } from '../../salt/yaml/index.ts';
import { type Findings, fault, type Place } from './findings.ts';
import type { EstatePaths } from './paths.ts';
import { readText } from './text.ts';

interface ConfigFile {
  readonly file: string;
  readonly text: string;
  readonly options: Dict;
}

/** Salt's `master` file with everything that it includes, merged as Salt merges them. */
export class MasterFile {
  options: Dict = new Map();
  /** False when a file could not be read, so that `options` lacks what it holds. */
  whole = true;
  readonly files: string[] = [];
  readonly #read: ConfigFile[] = [];

  private constructor(
    private readonly paths: EstatePaths,
    private readonly findings: Findings,
  ) {}

  static async read(paths: EstatePaths, findings: Findings): Promise<MasterFile> {
    const master = new MasterFile(paths, findings);
    const path = join(paths.dir, 'master');
    paths.used.add(path).add(join(paths.dir, 'master.d'));
    const main = existsSync(path) ? await master.#readFile(path) : new Map();
    const defaults = await master.#include(main.get('default_include') ?? 'master.d/*.conf', [path], false);
    const included = await master.#include(main.get('include'), [path], true);
    if (master.files.length === 0) {
      master.whole = false;
      const isFile = statSync(paths.dir, { throwIfNoEntry: false })?.isFile();
      const reason = isFile
        ? 'give the folder that holds this file'
        : 'there is no master file or master.d/*.conf here';
      findings.error({ file: paths.dir }, reason);
    }
    master.options = new Map([...main, ...defaults, ...included]);
    master.#noteReplaced(main);
    return master;
  }

  /** Where a key is written; failing that, the nearest key above it. */
  locate(path: KeyPath): Place {
    const value = path.length > 0 ? valueAt(this.options, path) : undefined;
    for (const { file, text, options } of this.#read.toReversed()) {
      const own = ownPath(this.options, options, path);
      if (own && value !== undefined) return { file, line: keyLine(text, own) };
    }
    return path.length > 1 ? this.locate(path.slice(0, -1)) : { file: this.#read[0]?.file ?? 'master' };
  }

  async #readFile(path: string): Promise<Dict> {
    const file = this.paths.show(path);
    this.files.push(path);
    this.paths.used.add(path);
    const options = await this.findings.attempt(async () => {
      const text = await readText(path, file);
      const options = parseOptions(text, file) ?? new Map();
      if (!isDict(options)) throw fault({ file, line: 1 }, 'a config file holds `key: value` lines');
      this.#read.push({ file, text, options });
      return options;
    });
    this.whole &&= options !== undefined;
    return options ?? new Map();
  }

  /** `chain` ends with the file that includes. Included files merge deeply with each other, lists too. */
  async #include(patterns: Value | undefined, chain: readonly string[], required: boolean): Promise<Dict> {
    const from = chain.at(-1) as string;
    let merged: Dict = new Map();
    for (const pattern of [patterns ?? []].flat()) {
      const text = textOf(pattern) ?? '';
      const matches = text ? this.paths.glob(text, dirname(from)) : [];
      if (required && matches.length === 0) {
        this.findings.add(
          isGlob(text) ? 'warning' : 'error',
          this.#includeLine(from),
          `include '${text}' matches no file`,
        );
      }
      for (const path of matches) {
        if (chain.includes(path)) {
          this.findings.error(this.#includeLine(from), `include '${text}' leads back to ${this.paths.show(path)}`);
          continue;
        }
        const options = await this.#readFile(path);
        const nested = await this.#include(options.get('include'), [...chain, path], true);
        merged = mergeDeep(merged, new Map([...options, ...nested])) as Dict;
      }
    }
    return merged;
  }

  #includeLine(path: string): Place {
    const file = this.paths.show(path);
    const text = this.#read.find((read) => read.file === file)?.text ?? '';
    return { file, line: keyLine(text, ['include']) ?? keyLine(text, ['default_include']) };
  }

  #noteReplaced(main: Dict): void {
    for (const [key, value] of main) {
      if (typeof key !== 'string' || key === 'include' || !(isDict(value) || Array.isArray(value))) continue;
      if (equals(value, this.options.get(key) ?? null)) continue;
      const { file, text } = this.#read[0] as ConfigFile;
      const message = `${key} in ${this.locate([key]).file} replaces this one whole, as in Salt; they are not merged`;
      this.findings.add('warning', { file, line: keyLine(text, [key]) }, message);
    }
  }
}

/** Text that was copied from a web page often has no-break spaces, which look like any other. */
function parseOptions(text: string, file: string): Value {
  const pasted = text.split('\n').findIndex((line) => /^[ -]*(?:[\w.]+:?)?\u00a0/.test(line));
  if (pasted >= 0)
    throw fault({ file, line: pasted + 1 }, 'this line has a no-break space (U+00A0); type a plain space');
  return parseYaml(text, file);
}

function mergeDeep(base: Value | undefined, update: Value): Value {
  if (Array.isArray(base) && Array.isArray(update)) {
    return [...base, ...update.filter((item) => !base.some((other) => equals(item, other)))];
  }
  if (!isDict(base) || !isDict(update)) return update;
  return new Map([
    ...base,
    ...[...update].map(([key, value]): [Value, Value] => [key, mergeDeep(base.get(key), value)]),
  ]);
}

function childOf(value: Value | undefined, key: string | number): Value | undefined {
  if (Array.isArray(value)) return value[Number(key)];
  return isDict(value) ? [...value].find(([name]) => String(name) === String(key))?.[1] : undefined;
}

function valueAt(value: Value | undefined, path: KeyPath): Value | undefined {
  return path.reduce(childOf, value);
}

/** The path within one file of what `path` names in the merged options, where a list item has another index. */
function ownPath(merged: Value | undefined, own: Value | undefined, path: KeyPath): (string | number)[] | undefined {
  if (own === undefined) return undefined;
  const [key, ...rest] = path;
  if (key === undefined) return [];
  const item = childOf(merged, key);
  const ownKey = Array.isArray(own) ? own.findIndex((other) => equals(other, item ?? null)) : key;
  const below = ownPath(item, childOf(own, ownKey), rest);
  return below && [ownKey, ...below];
}
