/** Top files: which SLS files a minion gets. */
import { truthy } from '../python/compare.ts';
import { str } from '../python/text.ts';
import { findings, staticValue } from '../render/check.ts';
import { checkSls } from '../render/index.ts';
import { SourceError } from '../source-error.ts';
import { type Candidate, compileTarget, type Nodegroups, TargetError, type TargetType } from '../targeting/index.ts';
import { type Dict, isDict, type Value } from '../value.ts';
import { keyLine } from '../yaml/index.ts';
import { DEFAULT_PILLAR_SETTINGS } from './settings.ts';

export interface TopEntry {
  readonly file: string;
  readonly env: string;
  readonly target: string;
  readonly type: TargetType;
  readonly order: number;
  readonly ignoreMissing: boolean;
  /** SLS names and globs. */
  readonly names: string[];
}

export interface Top {
  readonly includes: string[];
  readonly entries: TopEntry[];
}

/** A fault under the keys of `path`, which give its line where the file has no Jinja. */
class TopError extends SourceError {
  constructor(
    reason: string,
    file: string,
    readonly path: string[],
  ) {
    super(reason, file);
  }
}

export function readTop(value: Value, file: string): Top {
  if (!isDict(value)) throw new TopError('a top file must be a map of environments', file, []);
  const includes = value.has('include') ? value.get('include') : [];
  if (!Array.isArray(includes)) throw new TopError('include must be a list', file, ['include']);
  const entries = [...value].flatMap(([name, targets]) => {
    const env = str(name);
    if (env === 'include') return [];
    if (!isDict(targets)) throw new TopError(`the environment '${env}' must be a map of targets`, file, [env]);
    return [...targets].map(([target, items]) => readEntry(items, { file, env, target: str(target) }));
  });
  return { includes: includes.map(str), entries };
}

function readEntry(items: Value, place: Pick<TopEntry, 'file' | 'env' | 'target'>): TopEntry {
  const fail = (reason: string): never => {
    throw new TopError(`the target '${place.target}' ${reason}`, place.file, [place.env, place.target]);
  };
  if (!Array.isArray(items)) return fail('must have a list of SLS names');
  if (items.some((item) => item !== null && typeof item !== 'string' && !isDict(item))) {
    fail('lists something that is not an SLS name; quote a name that looks like a number');
  }
  const options: Dict = new Map(items.filter(isDict).flatMap((item) => [...item]));
  return {
    ...place,
    type: str(options.get('match') ?? 'compound') as TargetType,
    order: Math.trunc(Number(str(options.get('order') ?? 0))) || 0,
    ignoreMissing: truthy(options.get('ignore_missing') ?? false),
    names: items.filter((item) => typeof item === 'string'),
  };
}

/** By environment, in the order of merging. A target that a later top file repeats keeps its place but not its names. */
export function mergeTops(entries: readonly TopEntry[]): Map<string, TopEntry[]> {
  const envs = new Map<string, Map<string, TopEntry>>();
  for (const entry of entries) envs.set(entry.env, (envs.get(entry.env) ?? new Map()).set(entry.target, entry));
  return new Map([...envs].map(([env, targets]) => [env, [...targets.values()].sort((a, b) => a.order - b.order)]));
}

export function selects(entry: TopEntry, minion: Candidate, nodegroups: Nodegroups): boolean {
  try {
    return compileTarget(entry.target, entry.type, { nodegroups }).matches(minion);
  } catch (error) {
    throw error instanceof TargetError ? new TopError(error.message, entry.file, [entry.env, entry.target]) : error;
  }
}

/** `checkSls`, and for a top file without Jinja also its shape and its targets. */
export function checkTop(
  source: string,
  file: string,
  settings = DEFAULT_PILLAR_SETTINGS,
  nodegroups: Nodegroups = {},
): SourceError[] {
  const faults = checkSls(source, file, settings);
  if (faults.length > 0) return faults;
  const checkEntry = (entry: TopEntry): SourceError[] =>
    findings(() => {
      selects(entry, { id: '' }, nodegroups);
      return [];
    });
  return findings(() =>
    readTop(staticValue({ file, source }, settings) ?? new Map(), file).entries.flatMap(checkEntry),
  ).map((fault) =>
    fault instanceof TopError ? new SourceError(fault.reason, file, keyLine(source, fault.path)) : fault,
  );
}
