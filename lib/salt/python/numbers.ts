import { Float, integer } from '../value.ts';
import { fail, unsupported } from './errors.ts';
import { LIMITS, spend } from './limits.ts';
import { assertDefined, type Int, isInt, isNumber, type Py, unmarked } from './objects.ts';
import { strip } from './strings.ts';

const TOO_LARGE = 10n ** BigInt(LIMITS.digits);

export function tooManyDigits(): never {
  return fail(`an integer is longer than the limit of ${LIMITS.digits} digits`);
}

export function boundedInteger(value: bigint): number | bigint {
  if (value >= TOO_LARGE || value <= -TOO_LARGE) tooManyDigits();
  const result = integer(value);
  if (typeof result === 'bigint') spend(value.toString(16).length >>> 3);
  return result;
}

function numeral(text: string): string | undefined {
  const bare = strip(text);
  if (/(?![0-9])\p{Nd}/u.test(bare)) unsupported('reading digits other than 0 to 9');
  return bare.length > 2 * LIMITS.digits ? undefined : bare.toLowerCase();
}

const PREFIXES: Record<string, number> = { '0x': 16, '0o': 8, '0b': 2 };

/** Python's `int(text, base)`, or undefined where that raises ValueError. */
export function parseInteger(text: string, base = 10): number | bigint | undefined {
  if (base === 10 && /^\d{1,15}$/.test(text)) return Number(text);
  const [, sign, body = ''] = /^([+-]?)(\w+)$/.exec(numeral(text) ?? '') ?? [];
  const marked = PREFIXES[body.slice(0, 2)];
  const prefixed = marked !== undefined && (base === 0 || base === marked);
  const radix = prefixed ? marked : base || 10;
  const digits = prefixed ? body.slice(2).replace(/^_/, '') : body;
  if (radix < 2 || radix > 36 || /^$|^_|__|_$/.test(digits) || digits.length > LIMITS.digits) return undefined;
  if (base === 0 && !prefixed && /^0.*[1-9]/.test(digits)) return undefined;
  spend(digits.length);
  let value = 0n;
  for (const char of digits.replaceAll('_', '')) {
    const digit = Number.parseInt(char, radix);
    if (Number.isNaN(digit)) return undefined;
    value = value * BigInt(radix) + BigInt(digit);
  }
  return boundedInteger(sign === '-' ? -value : value);
}

function parseDecimal(text: string): number | undefined {
  const bare = numeral(text)?.replace(/(?<=\d)_(?=\d)/g, '') ?? '';
  if (/^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/.test(bare)) return Number(bare);
  if (/^[+-]?inf(inity)?$/.test(bare)) return bare[0] === '-' ? Number.NEGATIVE_INFINITY : Number.POSITIVE_INFINITY;
  return /^[+-]?nan$/.test(bare) ? Number.NaN : undefined;
}

function numeric(given: Py): Py {
  assertDefined(given);
  return given instanceof Uint8Array ? Buffer.from(given).toString('latin1') : unmarked(given);
}

/** Python's `float(value)`, or undefined where that raises TypeError or ValueError. */
export function toFloat(given: Py): number | undefined {
  const value = numeric(given);
  if (typeof value === 'string') return parseDecimal(value);
  return isNumber(value) ? floatOf(value) : undefined;
}

export function floatOf(value: Int | Float): number {
  if (value instanceof Float) return value.value;
  const result = Number(value);
  return Number.isFinite(result) ? result : fail('int too large to convert to float');
}

/** Python's `int(value)`, or undefined where that raises TypeError or ValueError. */
export function toInteger(given: Py): number | bigint | undefined {
  const value = numeric(given);
  if (typeof value === 'string') return parseInteger(value);
  if (isInt(value)) return typeof value === 'boolean' ? Number(value) : value;
  return value instanceof Float && !Number.isNaN(value.value) ? truncate(value.value) : undefined;
}

export function truncate(value: number): number | bigint {
  return Number.isFinite(value) ? integer(BigInt(Math.trunc(value))) : fail('cannot convert inf or nan to an int');
}

function divideToEven(numerator: bigint, denominator: bigint): bigint {
  const quotient = numerator / denominator;
  const excess = 2n * (numerator % denominator) - denominator;
  return excess > 0n || (excess === 0n && quotient % 2n === 1n) ? quotient + 1n : quotient;
}

/** `|value| * 10 ** places`, rounded exactly and with ties to even. `toFixed` rounds ties up. */
export function scaled(value: number | bigint, places: number): bigint {
  if (Math.abs(places) > LIMITS.digits) tooManyDigits();
  let whole = value < 0 ? -value : value;
  let halvings = 0;
  for (; typeof whole === 'number' && !Number.isInteger(whole); halvings++) whole *= 2;
  spend((Math.abs(places) + halvings) >>> 3);
  const power = 10n ** BigInt(Math.abs(places));
  const denominator = 1n << BigInt(halvings);
  if (places < 0) return divideToEven(BigInt(whole), denominator * power);
  return divideToEven(BigInt(whole) * power, denominator);
}

export function isNegative(value: number | bigint): boolean {
  return value < 0 || Object.is(value, -0);
}

/** Python's `round(value, places)`. */
export function round(value: Int | Float, places: number): Py {
  if (value instanceof Float) {
    if (!Number.isFinite(value.value)) return value;
    return new Float(Number(`${isNegative(value.value) ? '-' : ''}${scaled(value.value, places)}e${-places}`));
  }
  const whole = BigInt(value);
  if (places >= 0) return integer(whole);
  return boundedInteger((whole < 0n ? -1n : 1n) * scaled(whole, places) * 10n ** BigInt(-places));
}
