/** Writes the digits of numbers, without their sign, for `%` and `format`. */
import { fail } from './errors.ts';
import { scaled } from './numbers.ts';
import { floatText } from './text.ts';

const RADIXES: Record<string, number> = { b: 2, o: 8, x: 16, X: 16 };

export function integerDigits(value: number | bigint, type: string): string {
  const digits = (value < 0 ? -value : value).toString(RADIXES[type] ?? 10);
  return type === 'X' ? digits.toUpperCase() : digits;
}

export function radixPrefix(type: string): string {
  return RADIXES[type] ? `0${type}` : '';
}

export function character(code: number | bigint): string {
  return code >= 0 && code <= 0x10ffff ? String.fromCodePoint(Number(code)) : fail('a character code is out of range');
}

function fixed(value: number, places: number): string {
  const digits = String(scaled(value, places)).padStart(places + 1, '0');
  return places === 0 ? digits : `${digits.slice(0, -places)}.${digits.slice(-places)}`;
}

function scientific(value: number, places: number): { mantissa: string; exponent: number } {
  let exponent = Number(value.toExponential(40).split('e')[1]);
  let digits = String(scaled(value, places - exponent)).padEnd(places + 1, '0');
  if (digits.length > places + 1) [digits, exponent] = [digits.slice(0, -1), exponent + 1];
  return { mantissa: places === 0 ? digits : `${digits[0]}.${digits.slice(1)}`, exponent };
}

function suffix(exponent: number): string {
  return `e${exponent < 0 ? '-' : '+'}${String(Math.abs(exponent)).padStart(2, '0')}`;
}

/** `type` is one of `eEfFgG`, or empty for `format`'s default. `alternate` is the `#` flag. */
export function floatDigits(value: number, type: string, precision: number | undefined, alternate: boolean): string {
  const size = Math.abs(value);
  const point = (text: string): string => (alternate && !text.includes('.') ? `${text}.` : text);
  if (type !== type.toLowerCase()) return floatDigits(size, type.toLowerCase(), precision, alternate).toUpperCase();
  if (!Number.isFinite(size)) return floatText(size);
  if (type === '' && precision === undefined) return floatText(size).replace(/^\d+(?=e)/, point);
  if (type === 'f') return point(fixed(size, precision ?? 6));
  const places = type === 'e' ? (precision ?? 6) : Math.max(precision ?? 6, 1) - 1;
  const { mantissa, exponent } = scientific(size, places);
  if (type === 'e') return point(mantissa) + suffix(exponent);
  const trim = (text: string): string => (alternate || !text.includes('.') ? point(text) : text.replace(/\.?0*$/, ''));
  if (exponent < -4 || exponent > (type === '' ? places - 1 : places)) return trim(mantissa) + suffix(exponent);
  const text = trim(fixed(size, places - exponent));
  return type === '' && !text.includes('.') ? `${text}.0` : text;
}
