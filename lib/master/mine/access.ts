/** Who may read what in the mine. */
import { compileRegex } from '../../salt/python/regex.ts';
import { str } from '../../salt/python/text.ts';
import {
  type Candidate,
  compileTarget,
  type Nodegroups,
  TargetError,
  type TargetType,
} from '../../salt/targeting/index.ts';
import { isDict, type Value } from '../../salt/value.ts';
import type { PillarConfig } from '../pillar/config.ts';

/** The master's `mine_get` rules. */
export function mayAsk(rules: PillarConfig['mineGet'], id: string, fun: string): boolean {
  const matches = (pattern: string, text: string): boolean => compileRegex(pattern, 'y').test(text);
  return (
    !rules ||
    Object.entries(rules).some(([ids, funs]) => matches(ids, id) && funs.some((pattern) => matches(pattern, fun)))
  );
}

/** The entry's data, unless its owner's `allow_tgt` leaves the reader out. A target that is broken lets nobody in. */
export function visibleData(entry: Value | undefined, reader: Candidate, nodegroups: Nodegroups): Value | undefined {
  if (!isDict(entry) || !entry.has('__saltmine_acl__')) return entry;
  const allowed = entry.get('allow_tgt');
  if (allowed === undefined) return entry.get('__data__');
  try {
    const type = str(entry.get('allow_tgt_type') ?? 'glob') as TargetType;
    return compileTarget(expressionOf(allowed), type, { nodegroups }).matches(reader)
      ? entry.get('__data__')
      : undefined;
  } catch (error) {
    if (error instanceof TargetError) return undefined;
    throw error;
  }
}

export function expressionOf(target: Value): string | string[] {
  return Array.isArray(target) ? target.map(str) : str(target);
}
