/**
 * A shortcut for the commonest YAML: indented keys and dashes, with one-line scalars. A template's output differs from
 * minion to minion, and the `yaml` package would take about half of a pillar request to read it. Anything else, and
 * every error, is left to the package.
 */
import type { Dict, Value } from '../value.ts';
import { plainScalar } from './scalars.ts';

/** A key, or else a list's dash, with the scalar that follows it on its line. */
interface Entry {
  readonly column: number;
  readonly key?: string;
  value?: Value;
}

const UNUSUAL_CHARACTER = /[^\n\x20-\x7e\xa1-\u024f]/;
const LEAD = /^( *)((?:- )*)(?:(\w[\w./-]{0,99}):(?: +|$))?/;
const SCALAR = /^(?:'([^']*)'|"([^"\\]*)"|([\w/.](?:(?!: | #).)*))(?: +#.*)?$/;

/** Keeps the nesting well within the limit that the full reader enforces. */
const MAX_COLUMN = 40;
const MAX_LINE = 1000;

export function parseSimple(text: string): Dict | Value[] | undefined {
  const entries = UNUSUAL_CHARACTER.test(text) ? undefined : entriesOf(text);
  if (!entries?.length) return undefined;
  let at = 0;

  const collection = (): Dict | Value[] => {
    const first = entries[at] as Entry;
    const result: Dict | Value[] = first.key === undefined ? [] : new Map();
    for (let entry = entries[at]; entry?.column === first.column; entry = entries[at]) {
      const { key, column, value } = entry;
      // Stopping early leaves entries over, which hands the text to the full reader.
      if (Array.isArray(result) ? key !== undefined : key === undefined || result.has(key)) break;
      const next = entries[++at];
      const flushList = key !== undefined && next?.key === undefined && next?.column === column;
      const nested = value === undefined && (flushList || (next?.column ?? 0) > column);
      const member = nested ? collection() : (value ?? null);
      if (Array.isArray(result)) result.push(member);
      else result.set(key as string, member);
    }
    return result;
  };
  const root = collection();
  return at === entries.length ? root : undefined;
}

function entriesOf(text: string): Entry[] | undefined {
  const entries: Entry[] = [];
  for (const line of text.split('\n')) {
    if (/^ *(?:#|$)/.test(line)) continue;
    const [lead = '', indent = '', dashes = '', key] = LEAD.exec(line) ?? [];
    const column = indent.length + dashes.length;
    if (column > MAX_COLUMN || line.length > MAX_LINE || (key === undefined ? !dashes : plainScalar(key) !== key)) {
      return undefined;
    }
    for (let dash = indent.length; dash < column; dash += 2) entries.push({ column: dash });
    if (key !== undefined) entries.push({ column, key });
    if (lead.length === line.length) continue;

    const [, single, double, plain] = SCALAR.exec(line.slice(lead.length).trimEnd()) ?? [];
    const bare = plain?.trimEnd();
    const value = single ?? double ?? (bare === undefined || bare.endsWith(':') ? undefined : plainScalar(bare));
    if (value === undefined) return undefined;
    (entries.at(-1) as Entry).value = value;
  }
  return entries;
}
