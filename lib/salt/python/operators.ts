import { Float } from '../value.ts';
import { contains, iterableOf, toList } from './collections.ts';
import { fail, unsupported } from './errors.ts';
import { isSetLike, PySet } from './iterables.ts';
import { concatText, LIMITS, reserveItems, reserveText } from './limits.ts';
import { boundedInteger, floatOf, isNegative, tooManyDigits } from './numbers.ts';
import {
  assertDefined,
  type Int,
  isInt,
  isNumber,
  isTuple,
  Markup,
  type Py,
  tuple,
  typeName,
  unmarked,
  wrongType,
} from './objects.ts';
import { percentFormat } from './percent.ts';
import { repeat } from './strings.ts';
import { escapeHtml } from './text.ts';

type Operator = (a: Py, b: Py) => Py;

function mismatch(symbol: string, a: Py, b: Py): never {
  assertDefined(a);
  assertDefined(b);
  return fail(`unsupported operand types for ${symbol}: '${typeName(a)}' and '${typeName(b)}'`);
}

/** `onFloats` also serves small integers, for as long as its result is exact. */
function arithmetic(
  symbol: string,
  onFloats: (a: number, b: number) => number,
  onIntegers: (a: bigint, b: bigint) => bigint,
): Operator {
  return (a, b) => {
    if (typeof a === 'number' && typeof b === 'number' && Math.abs(a) < 2 ** 50 && Math.abs(b) < 2 ** 50) {
      const result = onFloats(a, b);
      // Adding zero turns -0, which is no integer, into 0.
      if (Number.isSafeInteger(result)) return result + 0;
    }
    if (isInt(a) && isInt(b)) return boundedInteger(onIntegers(BigInt(a), BigInt(b)));
    return isNumber(a) && isNumber(b) ? new Float(onFloats(floatOf(a), floatOf(b))) : mismatch(symbol, a, b);
  };
}

function divisor<T extends number | bigint>(value: T): T {
  return Number(value) === 0 ? fail('division by zero') : value;
}

function floatModulo(a: number, b: number): number {
  const rest = a % divisor(b);
  if (rest === 0) return b < 0 ? -0 : 0;
  return rest < 0 === b < 0 ? rest : rest + b;
}

function floatQuotient(a: number, b: number): number {
  const rest = a % divisor(b);
  const quotient = Math.round((a - rest) / b) - (rest !== 0 && rest < 0 !== b < 0 ? 1 : 0);
  if (quotient !== 0) return quotient;
  return isNegative(a / b) ? -0 : 0;
}

const integerModulo = (a: bigint, b: bigint): bigint => ((a % divisor(b)) + b) % b;
const sum = arithmetic(
  '+',
  (a, b) => a + b,
  (a, b) => a + b,
);
const difference = arithmetic(
  '-',
  (a, b) => a - b,
  (a, b) => a - b,
);
const product = arithmetic(
  '*',
  (a, b) => a * b,
  (a, b) => a * b,
);
const remainder = arithmetic('%', floatModulo, integerModulo);

export const floorDivide = arithmetic('//', floatQuotient, (a, b) => (a - integerModulo(a, b)) / b);

export function add(a: Py, b: Py): Py {
  if (typeof a === 'string' && typeof b === 'string') return concatText(a, b);
  if (Array.isArray(a) && Array.isArray(b) && isTuple(a) === isTuple(b)) {
    reserveItems(a.length + b.length);
    return isTuple(a) ? tuple([...a, ...b]) : [...a, ...b];
  }
  if (typeof unmarked(a) === 'string' && typeof unmarked(b) === 'string') {
    return new Markup(concatText(escapeHtml(a), escapeHtml(b)));
  }
  if (a instanceof Uint8Array && b instanceof Uint8Array) {
    reserveText(a.length + b.length);
    return Buffer.concat([a, b]);
  }
  return sum(a, b);
}

export function subtract(a: Py, b: Py): Py {
  if (!(isSetLike(a) || isSetLike(b))) return difference(a, b);
  const bothSets = isSetLike(a) && isSetLike(b);
  if (!iterableOf(a) || !iterableOf(b) || (!bothSets && (a instanceof PySet || b instanceof PySet)))
    mismatch('-', a, b);
  const unwanted = toList(b);
  const kept = toList(a).filter((item) => !contains(unwanted, item));
  return new PySet(kept, true);
}

export function multiply(a: Py, b: Py): Py {
  if (isInt(a) && !isNumber(b)) return repeated(b, a);
  return isInt(b) && !isNumber(a) ? repeated(a, b) : product(a, b);
}

function repeated(value: Py, times: Int): Py {
  const count = Math.max(Number(times), 0);
  if (typeof value === 'string') return repeat(value, count);
  if (value instanceof Markup) return new Markup(repeat(value.text, count));
  if (value instanceof Uint8Array) return Buffer.from(repeat(Buffer.from(value).toString('latin1'), count), 'latin1');
  if (!Array.isArray(value)) return mismatch('*', value, times);
  reserveItems(value.length * count);
  const items = Array.from({ length: value.length * count }, (_, index) => value[index % value.length] as Py);
  return isTuple(value) ? tuple(items) : items;
}

export function divide(a: Py, b: Py): Py {
  if (!isNumber(a) || !isNumber(b)) return mismatch('/', a, b);
  const [x, y] = [floatOf(a), divisor(floatOf(b))];
  if (!isInt(a) || !isInt(b) || (typeof a !== 'bigint' && typeof b !== 'bigint')) return new Float(x / y);
  // Large integers must be divided before they are rounded; the added digit settles what looks like a tie.
  const numerator = BigInt(a) * 10n ** 400n;
  const inexact = numerator % BigInt(b) === 0n ? 0 : 1;
  return new Float(x === 0 ? x / y : Number(`${numerator / BigInt(b)}${inexact}e-401`));
}

export function modulo(a: Py, b: Py): Py {
  if (a instanceof Markup || a instanceof Uint8Array) unsupported(`% on ${typeName(a)}`);
  return typeof a === 'string' ? percentFormat(a, b) : remainder(a, b);
}

export function power(a: Py, b: Py): Py {
  if (!isNumber(a) || !isNumber(b)) return mismatch('**', a, b);
  if (isInt(a) && isInt(b) && Number(b) >= 0) {
    const base = BigInt(a);
    if (base >= -1n && base <= 1n) return Number(base ** (BigInt(b) > 2n ? 2n + (BigInt(b) % 2n) : BigInt(b)));
    if (((base < 0n ? -base : base).toString(2).length - 1) * Number(b) > LIMITS.digits * 4) tooManyDigits();
    return boundedInteger(base ** BigInt(b));
  }
  const [base, exponent] = [floatOf(a), floatOf(b)];
  if (base < 0 && !Number.isInteger(exponent)) unsupported('a complex number');
  const result = base ** exponent;
  if (!Number.isFinite(result)) fail('the result of ** is out of range');
  return new Float(Number.isInteger(exponent) && base !== 0 ? exactPower(base, exponent) : root(base, exponent));
}

/** V8's `**` can be one bit away from the C library's, which Python prints. */
function exactPower(base: number, exponent: number): number {
  if (Math.abs(exponent) > 1100) unsupported('so large a power of a float');
  let whole = base;
  let halvings = 0n;
  for (; !Number.isInteger(whole); halvings++) whole *= 2;
  const times = BigInt(Math.abs(exponent));
  reserveText(Number(times) * 64);
  const [top, bottom] = [BigInt(whole) ** times, 1n << (halvings * times)];
  return Number(`${exponent < 0 ? (bottom * 10n ** 400n) / top : (top * 10n ** 400n) / bottom}e-400`);
}

function root(base: number, exponent: number): number {
  if (base === 0) return base ** exponent;
  return exponent === 0.5 ? Math.sqrt(base) : unsupported('a fractional power other than 0.5');
}

export function negate(value: Py): Py {
  if (value instanceof Float) return new Float(-value.value);
  return isInt(value) ? difference(0, value) : wrongType(value, 'a number');
}

export function positive(value: Py): Py {
  if (typeof value === 'boolean') return Number(value);
  return isNumber(value) ? value : wrongType(value, 'a number');
}
