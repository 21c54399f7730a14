/** `match.*`: whether the minion being rendered is in a target. */
import { TemplateFault } from '../../jinja/index.ts';
import { deepCopy, update } from '../../merge.ts';
import { truthy } from '../../python/compare.ts';
import { str } from '../../python/text.ts';
import { type Candidate, compileTarget, TargetError, type TargetType } from '../../targeting/index.ts';
import type { Value } from '../../value.ts';
import type { Scope } from '../scope.ts';
import { dataOf, define, type Functions, list, mapping, REQUIRED, text } from './define.ts';

const byId = (type: TargetType) =>
  define({ tgt: REQUIRED, minion_id: null }, (given, scope) => matches(scope, given.tgt, type, given));
const byData = (type: TargetType) =>
  define({ tgt: REQUIRED, delimiter: ':' }, (given, scope) => matches(scope, given.tgt, type, given));

export const MATCHING: Functions = {
  'match.glob': byId('glob'),
  'match.pcre': byId('pcre'),
  'match.list': byId('list'),
  'match.compound': byId('compound'),
  'match.grain': byData('grain'),
  'match.grain_pcre': byData('grain_pcre'),
  'match.pillar': byData('pillar'),
  'match.pillar_pcre': byData('pillar_pcre'),
  'match.ipcidr': define({ tgt: REQUIRED }, ({ tgt }, scope) => matches(scope, tgt, 'ipcidr', {})),
  'match.filter_by': define(
    { lookup: REQUIRED, tgt_type: 'compound', minion_id: null, merge: null, merge_lists: false, default: 'default' },
    (given, scope) => {
      const table = mapping(given.lookup);
      const row = [...table].find(([target]) => matches(scope, target, given.tgt_type, given))?.[1];
      if (row === undefined) return table.get(given.default) ?? null;
      if (!truthy(given.merge)) return row;
      const changes = mapping(given.merge);
      return row === null ? changes : update(mapping(row), deepCopy(changes), truthy(given.merge_lists));
    },
  ),
  'match.search_by': define({ lookup: REQUIRED, tgt_type: 'compound', minion_id: null }, (given, scope) => {
    const names = [...mapping(given.lookup)].flatMap(([name, targets]) =>
      list(targets).flatMap((target) => (matches(scope, target, given.tgt_type, given) ? [name] : [])),
    );
    return names.length > 0 ? names : null;
  }),
};

function matches(scope: Scope, target: Value, type: Value, given: { minion_id?: Value; delimiter?: Value }): boolean {
  try {
    const expression = Array.isArray(target) ? target.map(str) : text(target);
    const options = { nodegroups: scope.nodegroups, delimiter: text(given.delimiter ?? ':') };
    return compileTarget(expression, text(type) as TargetType, options).matches(
      candidate(scope, given.minion_id ?? null),
    );
  } catch (error) {
    throw error instanceof TargetError ? new TemplateFault(error.message) : error;
  }
}

/** On a Salt master these functions see the master's own id and no pillar. Where that would decide, they refuse. */
function candidate(scope: Scope, id: Value): Candidate {
  return {
    grains: dataOf(scope, 'grains'),
    get id() {
      if (truthy(id)) return str(id);
      throw new TemplateFault("Salt matches the master's own id here; pass minion_id=grains.id to match the minion's");
    },
    get pillar() {
      if (dataOf(scope, 'pillar').size === 0) return undefined;
      throw new TemplateFault('Salt matches against no pillar here; use pillar.get, or a target in the top file');
    },
  };
}
