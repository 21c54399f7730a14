import { define, type Native, type Natives, PyFunction } from '../../python/callable.ts';
import { contains, iterableOf, lengthOf } from '../../python/collections.ts';
import { compare, equals } from '../../python/compare.ts';
import { unsupported } from '../../python/errors.ts';
import { DictView, PySet } from '../../python/iterables.ts';
import { asText, isList, isNumber, Markup, type Py, typeName, unmarked } from '../../python/objects.ts';
import { modulo } from '../../python/operators.ts';
import { isLower, isUpper } from '../../python/strings.ts';
import { str } from '../../python/text.ts';
import { Float } from '../../value.ts';
import { Omitted, Undefined } from '../undefined.ts';
import { LoadedFile } from '../values.ts';
import { search } from './salt-text.ts';

const is = (holds: (value: Py) => boolean): Native => define('value', holds);
const ordered = (holds: (order: number) => boolean): Native => define('a b /', (a, b) => holds(compare(a, b)));

const eq = define('value other', (a, b) => equals(a, b));
const ne = define('a b /', (a, b) => !equals(a, b));
const [lt, le] = [ordered((order) => order < 0), ordered((order) => order <= 0)];
const [gt, ge] = [ordered((order) => order > 0), ordered((order) => order >= 0)];

/** Whether two equal numbers, strings or tuples are one object is CPython's secret. */
function same(a: Py, b: Py): boolean {
  const type = typeName(a);
  const small = typeof a === 'number' && a >= -5 && a <= 256;
  if (/^(int|float|str|bytes|tuple)$/.test(type) && !small && type === typeName(b) && equals(a, b)) {
    unsupported(`'sameas' on two equal values of type ${type}`);
  }
  return a === b;
}

function isSequence(value: Py): boolean {
  if (value instanceof Undefined) return value instanceof Omitted;
  return !(value instanceof DictView || value instanceof PySet) && lengthOf(value) !== undefined;
}

export const VALUE_TESTS: Natives = {
  '!=': ne,
  '<': lt,
  '<=': le,
  '==': eq,
  '>': gt,
  '>=': ge,
  boolean: is((value) => typeof value === 'boolean'),
  callable: is(
    (value) => value instanceof PyFunction || value instanceof Undefined || /^(macro|loop)$/.test(typeName(value)),
  ),
  defined: is((value) => !(value instanceof Undefined)),
  divisibleby: define('value num', (value, divisor) => equals(modulo(value, divisor), 0)),
  eq,
  equalto: eq,
  escaped: is((value) => value instanceof Markup || value instanceof LoadedFile),
  even: is((value) => equals(modulo(value, 2), 0)),
  false: is((value) => value === false),
  float: is((value) => value instanceof Float),
  ge,
  greaterthan: gt,
  gt,
  in: define('value seq', (value, container) => contains(container, value)),
  integer: is((value) => typeName(value) === 'int'),
  iterable: is((value) => iterableOf(value) !== undefined),
  le,
  lessthan: lt,
  list: is(isList),
  lower: is((value) => isLower(str(value))),
  lt,
  mapping: is((value) => value instanceof Map),
  match: define('txt rgx ignorecase? multiline?', (...args) => search('y', ...args).match !== null),
  ne,
  none: is((value) => value === null),
  number: is(isNumber),
  odd: is((value) => equals(modulo(value, 2), 1)),
  sameas: define('value other', same),
  sequence: is(isSequence),
  string: is((value) => typeof unmarked(value) === 'string'),
  true: is((value) => value === true),
  undefined: is((value) => value instanceof Undefined),
  upper: is((value) => isUpper(str(value))),
};

type Finder = (name: string) => Native | undefined;

/** `'name' is filter`. Salt may have a filter that Saltern lacks, so the answer is never no. */
export function namedTests(filterOf: Finder, testOf: Finder): Natives {
  return {
    filter: is((name) => filterOf(asText(name)) !== undefined || unsupported(`the filter '${asText(name)}'`)),
    test: is((name) => testOf(asText(name)) !== undefined),
  };
}
