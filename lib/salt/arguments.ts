/** Keyword arguments ride in a job's `arg` as a map marked with `__kwarg__`. */
import { type Dict, isDict, type Value } from './value.ts';

const MARK = '__kwarg__';

export function withKeywords(positional: readonly Value[], keywords: Dict): Value[] {
  return keywords.size === 0 ? [...positional] : [...positional, new Map<Value, Value>([...keywords, [MARK, true]])];
}

export function splitKeywords(arg: readonly Value[]): { positional: Value[]; keywords: Dict } {
  const positional: Value[] = [];
  const keywords: Dict = new Map();
  for (const item of arg) {
    if (!isDict(item) || item.get(MARK) !== true) positional.push(item);
    else for (const [name, value] of item) if (name !== MARK) keywords.set(name, value);
  }
  return { positional, keywords };
}
