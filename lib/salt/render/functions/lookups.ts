/** Look-ups in grains, pillar and the config. */
import { TemplateFault } from '../../jinja/index.ts';
import { deepCopy, merge, union, update } from '../../merge.ts';
import { sorted, truthy } from '../../python/compare.ts';
import { str } from '../../python/text.ts';
import { fnmatch } from '../../targeting/index.ts';
import { traverse } from '../../traverse.ts';
import { type Dict, dictOf, isDict, type Value } from '../../value.ts';
import type { Scope } from '../scope.ts';
import { dataOf, define, type Functions, list, mapping, orElse, REQUIRED, text } from './define.ts';
import { resolveSdb } from './secrets.ts';

/** Stands for a default that was not given. */
const NOT_SET: Value = new Uint8Array();

export const LOOKUPS: Functions = {
  'grains.get': define({ key: REQUIRED, default: '', delimiter: ':', ordered: true }, (given, scope) =>
    orElse(traverse(dataOf(scope, 'grains'), given.key, text(given.delimiter)), given.default),
  ),
  'grains.item': define({ rest: REQUIRED, default: '', delimiter: ':' }, (given, scope) =>
    items(dataOf(scope, 'grains'), given),
  ),
  'grains.items': define({}, (_, scope) => dataOf(scope, 'grains')),
  'grains.ls': define({}, (_, scope) => sorted([...dataOf(scope, 'grains').keys()], (key) => key)),
  'grains.has_value': define(
    { key: REQUIRED },
    ({ key }, scope) => traverse(dataOf(scope, 'grains'), key) !== undefined,
  ),
  'grains.equals': define(
    { key: REQUIRED, value: REQUIRED },
    ({ key, value }, scope) => str(value) === str(orElse(traverse(dataOf(scope, 'grains'), key), '')),
  ),
  'grains.filter_by': define(
    { lookup_dict: REQUIRED, grain: 'os_family', merge: null, default: 'default', base: null },
    (given, scope) => filterBy(traverse(dataOf(scope, 'grains'), given.grain), given),
  ),

  'pillar.get': define(
    { key: REQUIRED, default: NOT_SET, merge: false, merge_nested_lists: null, delimiter: ':', unmask: null },
    (given, scope) => {
      const found = traverse(dataOf(scope, 'pillar'), given.key, text(given.delimiter));
      const fallback = given.default;
      if (truthy(given.merge) && isDict(fallback) && isDict(found)) {
        const mergeLists = truthy(given.merge_nested_lists ?? scope.settings.pillar_merge_lists);
        return update(deepCopy(fallback), deepCopy(found), mergeLists);
      }
      if (truthy(given.merge) && Array.isArray(fallback) && Array.isArray(found))
        return deepCopy(union(fallback, found));
      if (found !== undefined || fallback !== NOT_SET) return deepCopy(orElse(found, fallback));
      return scope.settings.pillar_raise_on_missing ? missing(given.key) : '';
    },
  ),
  'pillar.item': define({ rest: REQUIRED, default: null, delimiter: ':', unmask: null }, (given, scope) =>
    deepCopy(items(dataOf(scope, 'pillar'), { ...given, default: given.default ?? '' })),
  ),
  'pillar.raw': define({ key: null, unmask: null }, ({ key }, scope) =>
    deepCopy(truthy(key) ? orElse(dataOf(scope, 'pillar').get(key), new Map()) : dataOf(scope, 'pillar')),
  ),
  'pillar.keys': define({ key: REQUIRED, delimiter: ':' }, ({ key, delimiter }, scope) => [
    ...mapping(traverse(dataOf(scope, 'pillar'), key, text(delimiter)) ?? missing(key)).keys(),
  ]),
  'pillar.filter_by': define(
    { lookup_dict: REQUIRED, pillar: REQUIRED, merge: null, default: 'default', base: null },
    (given, scope) => filterBy(traverse(dataOf(scope, 'pillar'), given.pillar), given),
  ),

  'config.get': define(
    {
      key: REQUIRED,
      default: '',
      delimiter: ':',
      merge: null,
      omit_opts: false,
      omit_pillar: false,
      omit_master: false,
      omit_grains: false,
    },
    (given, scope) => {
      const strategy = given.merge === 'overwrite' ? 'overwrite' : 'recurse';
      const layers =
        given.merge === null
          ? configLayers(scope, given)
          : [configLayers(scope, {}).reduceRight((below, layer) => merge(below, layer, strategy), new Map())];
      const found = layers
        .map((layer) => traverse(layer, given.key, text(given.delimiter)))
        .find((value) => value !== undefined);
      return found === undefined ? given.default : resolveSdb(found, scope);
    },
  ),
  'config.option': define(
    { value: REQUIRED, default: null, omit_opts: false, omit_grains: false, omit_pillar: false, omit_master: false },
    (given, scope) => {
      const layer = configLayers(scope, given).find((candidate) => candidate.has(given.value));
      return orElse(layer?.get(given.value), given.default ?? '');
    },
  ),
};

function items(data: Dict, given: Record<'rest' | 'default' | 'delimiter', Value>): Dict {
  return new Map(
    list(given.rest).map((key) => [key, orElse(traverse(data, key, text(given.delimiter)), given.default)]),
  );
}

function missing(key: Value): never {
  throw new TemplateFault(`Pillar key not found: ${str(key)}`);
}

/** The first has the last word. */
function configLayers(scope: Scope, given: Partial<Record<string, Value>>): Dict[] {
  const layers = {
    opts: dataOf(scope, 'opts'),
    grains: dataOf(scope, 'grains'),
    pillar: dataOf(scope, 'pillar'),
    master: dictOf(dataOf(scope, 'pillar').get('master')),
  };
  return Object.entries(layers).flatMap(([name, layer]) => (truthy(given[`omit_${name}`] ?? false) ? [] : [layer]));
}

function filterBy(found: Value | undefined, given: Record<'lookup_dict' | 'merge' | 'default' | 'base', Value>): Value {
  const table = mapping(given.lookup_dict);
  const rowFor = (value: Value): Value => [...table].find(([key]) => fnmatch(str(value), str(key)))?.[1] ?? null;
  const candidates = Array.isArray(found) ? found : found === undefined ? [] : [found];
  let result = candidates.map(rowFor).find((row) => row !== null) ?? table.get(given.default) ?? null;

  const base = truthy(given.base) ? table.get(given.base) : undefined;
  if (result === null) result = base ?? null;
  else if (isDict(base)) result = update(deepCopy(base), mapping(result));

  if (!truthy(given.merge)) return result;
  return result === null ? mapping(given.merge) : update(mapping(result), deepCopy(mapping(given.merge)));
}
