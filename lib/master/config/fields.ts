/** The shapes that config keys share, and how a value of the wrong shape is reported. */
import * as z from 'zod';
import { compileRegex } from '../../salt/python/regex.ts';
import { messageOf } from '../master.ts';
import type { Finding } from '../outbound/settings.ts';
import { parseDuration } from './duration.ts';

/** What is wrong with the key at `path`. */
export type Problem = Finding;
export type KeyPath = Problem['path'];

/** YAML reads a name such as `2024` as a number. */
export const name = z.union([z.string().min(1), z.int().transform(String)], { error: 'must be a name' });

export const on = z.boolean().default(true);
export const off = z.boolean().default(false);
export const count = z.int().min(0);

export function oneOrMore<T extends z.ZodType>(item: T) {
  return z.preprocess((value) => (Array.isArray(value) || value === undefined ? value : [value]), z.array(item));
}

/** A transform whose exception is the problem's message. */
export function checked<In, Out>(convert: (value: In) => Out) {
  return (value: In, context: z.RefinementCtx): Out => {
    try {
      return convert(value);
    } catch (error) {
      context.addIssue({ code: 'custom', message: messageOf(error) });
      return z.NEVER;
    }
  };
}

export const regex = name.transform(
  checked((pattern) => {
    compileRegex(pattern);
    return pattern;
  }),
);

export const time = z
  .union([z.string(), z.number()], { error: 'must be a time, such as 90 or 10m' })
  .transform(checked(parseDuration))
  .refine((ms) => ms > 0, 'must be longer than 0; leave it out to turn it off');

/** Salt takes a list of one-key maps in place of a map. */
export function repacked(value: unknown): unknown {
  const isMap = (item: unknown): boolean => typeof item === 'object' && item !== null && !Array.isArray(item);
  return Array.isArray(value) && value.every(isMap) ? Object.fromEntries(value.flatMap(Object.entries)) : value;
}

const EXPECTED: Record<string, string> = {
  boolean: 'True or False',
  int: 'a whole number',
  number: 'a number',
  string: 'text',
  array: 'a list',
  object: 'a map',
  record: 'a map',
};

/** No message repeats the value, which may be a credential. */
function describe(issue: z.core.$ZodRawIssue): string | undefined {
  switch (issue.code) {
    case 'invalid_type':
      return issue.input === undefined ? 'is required' : `must be ${EXPECTED[issue.expected] ?? issue.expected}`;
    case 'invalid_value':
      return `must be ${issue.values.join(' or ')}`;
    case 'too_small':
      if (issue.origin !== 'number') return 'must not be empty';
      return issue.inclusive ? `must be ${issue.minimum} or more` : `must be more than ${issue.minimum}`;
    case 'too_big':
      return `must be ${issue.maximum} or less`;
    case 'unrecognized_keys':
      return issue.inst instanceof z.ZodObject ? Object.keys(issue.inst.shape).join(' ') : '';
    default:
      return undefined;
  }
}

function problemsOf(issue: z.core.$ZodIssue, at: KeyPath): Problem[] {
  const path = [...at, ...(issue.path as KeyPath)];
  if (issue.code !== 'unrecognized_keys') return [{ path, message: `${showPath(path)}: ${issue.message}` }];
  const known = issue.message.split(' ');
  return issue.keys.map((key) => {
    const meant = closest(key, known);
    const help = meant ? `did you mean ${meant}?` : `the settings here are ${known.join(', ')}`;
    return { path: [...path, key], message: `${showPath([...path, key])} is not a setting; ${help}` };
  });
}

/** Parses `value`, which lies at `path` of the config. What is wrong with it is added to `problems`. */
export function parseAt<T extends z.ZodType>(
  schema: T,
  value: unknown,
  path: KeyPath,
  problems: Problem[],
): z.output<T> | undefined {
  const result = schema.safeParse(value, { error: describe });
  problems.push(...(result.error?.issues.flatMap((issue) => problemsOf(issue, path)) ?? []));
  return result.data;
}

/** Parses each key alone. A wrong one takes its default, so that it does not hide the problems of the others. */
export function parseKeys<T extends z.ZodObject>(
  schema: T,
  options: Readonly<Record<string, unknown>>,
  problems: Problem[],
  at: KeyPath = [],
): z.output<T> {
  const parsed = Object.entries(schema.shape).map(([key, field]) => [
    key,
    parseAt(field, options[key] ?? undefined, [...at, key], problems) ?? field.parse(undefined),
  ]);
  return Object.fromEntries(parsed);
}

function showPath(path: KeyPath): string {
  return path.filter((key) => typeof key === 'string').join('.');
}

/** The candidate that `word` is probably a misspelling of. */
export function closest(word: string, candidates: Iterable<string>): string | undefined {
  const limit = word.length > 5 ? 2 : 1;
  const scored = [...candidates].map((candidate) => ({ candidate, edits: edits(word.toLowerCase(), candidate) }));
  return scored.filter(({ edits }) => edits <= limit).sort((a, b) => a.edits - b.edits)[0]?.candidate;
}

function edits(from: string, to: string): number {
  let row = Array.from({ length: to.length + 1 }, (_, column) => column);
  for (const letter of from) {
    const next = [(row[0] as number) + 1];
    for (let column = 0; column < to.length; column++) {
      const replace = (row[column] as number) + (letter === to[column] ? 0 : 1);
      next.push(Math.min(replace, (row[column + 1] as number) + 1, (next[column] as number) + 1));
    }
    row = next;
  }
  return row[to.length] as number;
}
