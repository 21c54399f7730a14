/** The filters that apply another filter or a test to each item. All are lazy, as in Jinja. */
import { invoke, type Native, type Natives } from '../../python/callable.ts';
import { iterate } from '../../python/collections.ts';
import { truthy } from '../../python/compare.ts';
import { fail, unsupported } from '../../python/errors.ts';
import { PyIterator } from '../../python/iterables.ts';
import { spend } from '../../python/limits.ts';
import { asText, type Kwargs, type Py } from '../../python/objects.ts';
import { attributeGetter } from './lists.ts';

type Finder = (name: string) => Native | undefined;

function applier(kind: string, find: Finder, [name = null, ...args]: Py[], kwargs: Kwargs): (item: Py) => Py {
  const native = find(asText(name)) ?? unsupported(`the ${kind} '${asText(name)}'`);
  return (item) => invoke(native, [item, ...args], kwargs);
}

export function higherOrderFilters(filterOf: Finder, testOf: Finder): Natives {
  function* map([items = null, ...args]: Py[], kwargs: Kwargs): Generator<Py> {
    if (!truthy(items)) return;
    const attribute = args.length === 0 ? kwargs.get('attribute') : undefined;
    if (attribute !== undefined && kwargs.size > (kwargs.has('default') ? 2 : 1)) {
      fail("map(attribute=...) takes no other keyword than 'default'");
    }
    const change =
      attribute === undefined
        ? applier('filter', filterOf, args, kwargs)
        : attributeGetter(attribute, kwargs.get('default'));
    for (const item of iterate(items)) yield change(item);
  }

  function selector(keep: boolean, byAttribute: boolean): Native {
    function* select([items = null, ...args]: Py[], kwargs: Kwargs): Generator<Py> {
      if (!truthy(items)) return;
      if (byAttribute && args.length === 0) fail('missing the name of an attribute');
      const get = attributeGetter(byAttribute ? (args.shift() as Py) : null);
      const test = args.length === 0 ? truthy : applier('test', testOf, args, kwargs);
      for (const item of iterate(items)) {
        spend(1);
        if (truthy(test(get(item))) === keep) yield item;
      }
    }
    return (args, kwargs) => new PyIterator(select(args, kwargs));
  }

  return {
    map: (args, kwargs) => new PyIterator(map(args, kwargs)),
    reject: selector(false, false),
    rejectattr: selector(false, true),
    select: selector(true, false),
    selectattr: selector(true, true),
  };
}
