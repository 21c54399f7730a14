/** `slsutil`, `defaults` and `file.join`: functions of their arguments alone. */
import { TemplateFault } from '../../jinja/index.ts';
import { deepCopy, MERGE_STRATEGIES, merge, update } from '../../merge.ts';
import { truthy } from '../../python/compare.ts';
import type { Dict, Value } from '../../value.ts';
import { define, type Functions, list, mapping, REQUIRED, text } from './define.ts';

const STRATEGY = { strategy: 'smart', renderer: 'yaml', merge_lists: false };

export const MERGING: Functions = {
  'slsutil.update': define({ dest: REQUIRED, upd: REQUIRED, recursive_update: true, merge_lists: false }, (given) => {
    const [target, changes] = [mapping(given.dest), mapping(given.upd)];
    if (truthy(given.recursive_update)) return update(target, changes, truthy(given.merge_lists));
    for (const [key, value] of changes) target.set(key, value);
    return target;
  }),
  'slsutil.merge': define({ obj_a: REQUIRED, obj_b: REQUIRED, ...STRATEGY }, (given) =>
    mergeAs(mapping(given.obj_a), given.obj_b, given),
  ),
  'slsutil.merge_all': define({ lst: REQUIRED, ...STRATEGY }, (given) =>
    list(given.lst).reduce<Dict>((merged, next) => mergeAs(merged, next, given), new Map()),
  ),
  'slsutil.boolstr': define({ value: REQUIRED, true: 'true', false: 'false' }, (given) =>
    truthy(given.value) ? given.true : given.false,
  ),

  'defaults.merge': define(
    { dest: REQUIRED, src: REQUIRED, merge_lists: false, in_place: true, convert_none: true },
    (given) => update(targetOf(given), dictOrNone(given.src, given), truthy(given.merge_lists)),
  ),
  'defaults.update': define(
    { dest: REQUIRED, defaults: REQUIRED, merge_lists: true, in_place: true, convert_none: true },
    (given) => {
      const nodes = targetOf(given);
      for (const [name, node] of nodes) {
        const defaults = deepCopy(dictOrNone(given.defaults, given));
        nodes.set(name, update(defaults, dictOrNone(node, given), truthy(given.merge_lists)));
      }
      return nodes;
    },
  ),
  'defaults.deepcopy': define({ source: REQUIRED }, ({ source }) => deepCopy(source)),

  'file.join': define({ rest: REQUIRED }, ({ rest }) => {
    const [first = null, ...others] = list(rest);
    return others.map(text).reduce((path, part) => {
      if (part.startsWith('/')) return part;
      return path === '' || path.endsWith('/') ? path + part : `${path}/${part}`;
    }, text(first));
  }),
};

function mergeAs(base: Dict, changes: Value, given: Record<keyof typeof STRATEGY, Value>): Dict {
  const strategy = MERGE_STRATEGIES.find((name) => name === given.strategy);
  if (!strategy) throw new TemplateFault(`the strategy must be one of ${MERGE_STRATEGIES.join(', ')}`);
  if (text(given.renderer).includes('yamlex')) throw new TemplateFault('the yamlex renderer is not supported');
  return merge(base, mapping(changes), strategy, truthy(given.merge_lists));
}

function targetOf(given: Record<'dest' | 'in_place' | 'convert_none', Value>): Dict {
  return truthy(given.in_place) ? mapping(given.dest) : deepCopy(dictOrNone(given.dest, given));
}

function dictOrNone(value: Value, given: Record<'convert_none', Value>): Dict {
  return value === null && truthy(given.convert_none) ? new Map() : mapping(value);
}
