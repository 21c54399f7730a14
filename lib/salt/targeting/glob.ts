import { LRUCache } from 'lru-cache';

/** `*`, or a test of one character. */
type Part = '*' | ((character: string) => boolean);

const compiled = new LRUCache<string, Part[]>({ maxSize: 200_000, sizeCalculation: (parts) => parts.length + 1 });

export function isGlob(pattern: string): boolean {
  return /[*?[]/.test(pattern);
}

/** Python's `fnmatchcase`. Only the latest `*` is ever retried, so the time is at most name × pattern. */
export function fnmatch(name: string, pattern: string): boolean {
  if (pattern === '*') return true;
  if (!isGlob(pattern)) return name === pattern;
  const parts = compiled.get(pattern) ?? compile(pattern);
  const characters = [...name];
  let next = 0;
  let star = -1;
  let resume = 0;
  for (let at = 0; at < characters.length; ) {
    const part = parts[next];
    if (part === '*') {
      star = next++;
      resume = at;
    } else if (part?.(characters[at] as string)) {
      next++;
      at++;
    } else if (star >= 0) {
      next = star + 1;
      at = ++resume;
    } else {
      return false;
    }
  }
  return parts.slice(next).every((part) => part === '*');
}

function compile(pattern: string): Part[] {
  const characters = [...pattern];
  const lastClose = characters.lastIndexOf(']');
  const parts: Part[] = [];
  for (let at = 0; at < characters.length; at++) {
    const character = characters[at];
    const negated = characters[at + 1] === '!';
    const first = at + (negated ? 2 : 1);
    if (character === '[' && lastClose > first) {
      at = characters.indexOf(']', first + 1);
      parts.push(characterSet(characters.slice(first, at), negated));
    } else if (character === '*') {
      parts.push('*');
    } else {
      parts.push((candidate) => character === '?' || candidate === character);
    }
  }
  compiled.set(pattern, parts);
  return parts;
}

function characterSet(members: string[], negated: boolean): Part {
  const points = members.map((member) => member.codePointAt(0) as number);
  const ranges: [number, number][] = [];
  for (let at = 0; at < points.length; at++) {
    const low = points[at] as number;
    if (members[at + 1] === '-' && at + 2 < points.length) at += 2;
    ranges.push([low, points[at] as number]);
  }
  return (character) => {
    const point = character.codePointAt(0) as number;
    return ranges.some(([low, high]) => low <= point && point <= high) !== negated;
  };
}
