/** Matches `key:subkey:pattern` against grains or pillar. Keys are exact; the pattern ignores case. */
import { str } from '../python/text.ts';
import { traverse } from '../traverse.ts';
import { type Dict, isDict, type Value } from '../value.ts';

/** Both arguments are in lower case. */
export type TextMatcher = (text: string, pattern: string) => boolean;

export function subdictMatch(data: Dict, expression: string, delimiter: string, matchText: TextMatcher): boolean {
  const matchValue = (value: Value, pattern: string): boolean =>
    matchText(str(value).toLowerCase(), pattern.toLowerCase());

  // Wildcards reach the same dict with the same pattern by many ways; trying each once keeps the time polynomial.
  const tried = new Map<Dict, Set<string>>();

  function matchDict(target: Dict, whole: string): boolean {
    const patterns = tried.get(target) ?? new Set();
    if (patterns.has(whole)) return false;
    tried.set(target, patterns.add(whole));

    const anyKey = whole.startsWith('*:');
    const pattern = anyKey ? whole.slice(2) : whole;
    if (pattern === '*' || target.has(pattern)) return true;
    if ([...target.keys()].some((key) => matchValue(key, pattern))) return true;
    if (matchPath(target, pattern, ':')) return true;
    return (
      anyKey &&
      [...target.values()].some((value) =>
        isDict(value) ? matchDict(value, pattern) : members(value).some((item) => matchValue(item, pattern)),
      )
    );
  }

  /** The pattern may hold the delimiter too, so every split is tried, the longest key first. */
  function matchPath(target: Dict, whole: string, separator: string): boolean {
    const steps = whole.split(separator);
    for (let split = steps.length - 1; split > 0; split--) {
      const anyKey = split === 1 && steps[0] === '*';
      const pattern = anyKey ? whole : steps.slice(split).join(separator);
      const found = anyKey ? target : traverse(target, steps.slice(0, split));
      if (found === undefined) continue;
      const matched = isDict(found)
        ? found.size > 0 && matchDict(found, pattern)
        : members(found).some((item) => (isDict(item) && matchDict(item, pattern)) || matchValue(item, pattern));
      if (matched) return true;
    }
    return false;
  }

  return matchPath(data, expression, delimiter);
}

function members(value: Value): Value[] {
  return Array.isArray(value) ? value : [value];
}
