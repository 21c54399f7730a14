/** Compound targets, such as `web* and not ( G@os:Debian or N@canaries )`. */
import { type SimpleType, simpleTarget } from './simple.ts';
import { type Nodegroups, type Target, TargetError, type TargetOptions } from './target.ts';

const OPERATORS = new Set(['and', 'or', 'not', '(', ')']);
const PREFIXED = /^(?:([GPIJ])(.)?|([LSERTM]))@(.+)$/su;
const ENGINES: Readonly<Record<string, SimpleType>> = {
  G: 'grain',
  P: 'grain_pcre',
  I: 'pillar',
  J: 'pillar_pcre',
  L: 'list',
  S: 'ipcidr',
  E: 'pcre',
};
const MAX_WORDS = 50_000;
const MAX_DEPTH = 100;

export function compoundTarget(expression: string | readonly string[], options: TargetOptions): Target {
  const words: string[] = [];
  expand(wordsOf(expression), options.nodegroups ?? {}, [], words);
  let at = 0;

  function anyOf(depth: number): Target {
    const parts = [allOf(depth)];
    while (words[at] === 'or') {
      at++;
      parts.push(allOf(depth));
    }
    return combine(parts, 'some');
  }

  function allOf(depth: number): Target {
    const parts = [operand(depth)];
    // Salt reads `a not b` as `a and not b`.
    while (words[at] === 'and' || words[at] === 'not') {
      if (words[at] === 'and') at++;
      parts.push(operand(depth));
    }
    return combine(parts, 'every');
  }

  function operand(depth: number): Target {
    if (depth > MAX_DEPTH) throw new TargetError(`a target is nested at most ${MAX_DEPTH} deep`);
    const word = words[at++];
    if (word === 'not' && words[at] !== 'not') {
      const inner = operand(depth + 1);
      return { needsData: inner.needsData, matches: (minion) => !inner.matches(minion) };
    }
    if (word === '(') {
      const inner = anyOf(depth + 1);
      if (words[at] !== ')') throw unexpected(words[at], "')'");
      at++;
      return inner;
    }
    if (word === undefined || OPERATORS.has(word)) throw unexpected(word, 'a target');
    return wordTarget(word, options);
  }

  const target = anyOf(0);
  if (at < words.length) throw unexpected(words[at], "'and' or 'or'");
  return target;
}

function wordsOf(expression: string | readonly string[]): readonly string[] {
  return typeof expression === 'string' ? expression.split(/\s+/).filter(Boolean) : expression.map(String);
}

function expand(words: readonly string[], nodegroups: Nodegroups, within: string[], result: string[]): void {
  for (const word of words) {
    if (result.length > MAX_WORDS) throw new TargetError(`a compound target has at most ${MAX_WORDS} words`);
    if (!/^N@./s.test(word)) {
      result.push(word);
      continue;
    }
    const name = word.slice(2);
    const group = Object.hasOwn(nodegroups, name) ? nodegroups[name] : undefined;
    if (group === undefined) throw new TargetError(`there is no nodegroup '${name}'`);
    if (within.includes(name)) throw new TargetError(`the nodegroup '${name}' contains itself`);
    result.push('(');
    expand(nodegroupWords(wordsOf(group)), nodegroups, [...within, name], result);
    result.push(')');
  }
}

/** A group of bare names is a list of ids, or a regular expression if it looks like one. */
function nodegroupWords(words: readonly string[]): readonly string[] {
  if (words.some((word) => OPERATORS.has(word) || /\*|^[A-Z]@/.test(word))) return words;
  const engine = words.some((word) => /[([{\\?}\])]/.test(word)) ? 'E' : 'L';
  return [`${engine}@${words.join(',') || ','}`];
}

function wordTarget(word: string, options: TargetOptions): Target {
  const [, dataEngine, delimiter, otherEngine, pattern = word] = PREFIXED.exec(word) ?? [];
  const engine = dataEngine ?? otherEngine;
  const type = engine === undefined ? 'glob' : ENGINES[engine];
  if (!type) throw new TargetError(`${engine}@ targets are not supported`);
  return simpleTarget(pattern, type, { ...options, delimiter });
}

function combine(parts: Target[], quantifier: 'some' | 'every'): Target {
  if (parts.length === 1) return parts[0] as Target;
  const literal = quantifier === 'some' && parts.every((part) => part.ids);
  return {
    needsData: parts.some((part) => part.needsData),
    ids: literal ? [...new Set(parts.flatMap((part) => part.ids ?? []))] : undefined,
    matches: (minion) => parts[quantifier]((part) => part.matches(minion)),
  };
}

function unexpected(word: string | undefined, expected: string): TargetError {
  const found = word === undefined ? 'the end' : `'${word}'`;
  return new TargetError(
    `invalid compound target: expected ${expected}, found ${found} (brackets need spaces around them)`,
  );
}
