/** Compares pillars with a dump from the old master. What it reports holds keys and types, never a value. */
import { formatJson } from '../../salt/output/json.ts';
import { parseJson } from '../../salt/python/json.ts';
import { SourceError } from '../../salt/source-error.ts';
import { type Dict, Float, isDict, type Value } from '../../salt/value.ts';
import { readText } from './text.ts';

export type Difference = { readonly key: string; readonly problem: string };

/** How Salt 3008 prints a pillar's text unless it is asked not to. */
const MASK = '**********';

const HOW = "make it with: salt '*' pillar.items --out json --static (add unmask=True for minions of 3008)";

/** Reads one JSON object of pillars by id, or one object after another, as `salt` prints without `--static`. */
export async function readDump(file: string): Promise<Map<string, Value>> {
  const text = await readText(file);
  const dump = new Map<string, Value>();
  const documents = parsed(text) === undefined ? text.split(/^(?=\{)/m).filter((part) => part.trim()) : [text];
  for (const document of documents.map(parsed)) {
    if (!isDict(document)) throw new SourceError(`this is not JSON of pillars by minion id; ${HOW}`, file);
    for (const [id, pillar] of document) dump.set(String(id), pillar);
  }
  if (dump.size === 0) throw new SourceError(`it holds no pillar; ${HOW}`, file);
  return dump;
}

function parsed(text: string): Value | undefined {
  try {
    return parseJson(text);
  } catch {
    return undefined;
  }
}

export function differences(salt: Dict, saltern: Dict): Difference[] {
  // The dump went through JSON, which makes every key text.
  return compare(salt, parseJson(formatJson(saltern)), []);
}

function compare(salt: Value | undefined, saltern: Value | undefined, path: readonly Value[]): Difference[] {
  const found = (problem: string): Difference[] => [{ key: path.join(':'), problem }];
  if (saltern === undefined) return found('only in Salt');
  if (salt === undefined) return found('only in Saltern');
  if (salt === MASK && saltern !== MASK) return found('masked in the dump; dump it with unmask=True');
  if (isDict(salt) && isDict(saltern)) {
    const keys = new Set([...salt.keys(), ...saltern.keys()]);
    return [...keys].flatMap((key) => compare(salt.get(key), saltern.get(key), [...path, key]));
  }
  if (Array.isArray(salt) && Array.isArray(saltern)) {
    if (salt.length !== saltern.length) return found(`${salt.length} items in Salt, ${saltern.length} in Saltern`);
    return salt.flatMap((item, index) => compare(item, saltern[index], [...path, index]));
  }
  if (typeOf(salt) !== typeOf(saltern)) return found(`${typeOf(salt)} in Salt, ${typeOf(saltern)} in Saltern`);
  return formatJson(salt) === formatJson(saltern) ? [] : found('the values differ');
}

function typeOf(value: Value): string {
  if (value === null) return 'None';
  if (isDict(value)) return 'a map';
  if (Array.isArray(value)) return 'a list';
  if (value instanceof Float) return 'a float';
  return { boolean: 'a boolean', string: 'text' }[typeof value as string] ?? 'an integer';
}
