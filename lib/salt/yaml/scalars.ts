/** What an unquoted scalar means to Salt: YAML 1.1, but a leading zero is not octal and a date stays text. */
import { Float, integer, type Value } from '../value.ts';

const NULL = /^(?:~|null|Null|NULL|)$/;
const TRUE = /^(?:yes|Yes|YES|true|True|TRUE|on|On|ON)$/;
const FALSE = /^(?:no|No|NO|false|False|FALSE|off|Off|OFF)$/;
const INTEGER = /^[-+]?(?:0b[01_]+|0[0-7_]*|0x[\da-fA-F_]+|[1-9][\d_]*(?::[0-5]?\d)*)$/;
const DECIMAL = /^(?:[-+]?\d[\d_]*\.[\d_]*|\.\d[\d_]*)(?:[eE][-+]\d+)?$/;
const SEXAGESIMAL = /^[-+]?\d[\d_]*(?::[0-5]?\d)+\.[\d_]*$/;
const INFINITY = /^[-+]?\.(?:inf|Inf|INF)$/;
const NAN = /^\.(?:nan|NaN|NAN)$/;

/** Python refuses to read longer integers. */
const MAX_DIGITS = 4300;

/** `undefined` is a scalar that Salt's loader fails on, such as `0x_` or a lone `=`. */
export function plainScalar(text: string): Value | undefined {
  if (/^[-+.\d]/.test(text)) return numberOrText(text);
  if (text.length > 5) return text;
  if (NULL.test(text)) return null;
  if (TRUE.test(text)) return true;
  if (FALSE.test(text)) return false;
  return text === '=' || text === '<<' ? undefined : text;
}

function numberOrText(text: string): Value | undefined {
  if (INTEGER.test(text)) return readInteger(text);
  const sign = text.startsWith('-') ? -1 : 1;
  if (DECIMAL.test(text)) return new Float(Number(text.replaceAll('_', '')));
  if (SEXAGESIMAL.test(text)) {
    const places = unsigned(text).split(':').reverse();
    return new Float(sign * places.reduce((sum, place, index) => sum + Number(place) * 60 ** index, 0));
  }
  if (INFINITY.test(text)) return new Float(sign * Number.POSITIVE_INFINITY);
  return NAN.test(text) ? new Float(Number.NaN) : text;
}

function readInteger(text: string): Value | undefined {
  // Salt drops the zeros at the very start only, so `-010` and `0_010` are still octal.
  const digits = unsigned(/^0[bx]/.test(text) ? text : text.replace(/^0+/, '') || '0');
  if (/^(?:0[bx])?$/.test(digits) || digits.length > MAX_DIGITS) return undefined;
  const magnitude = digits.includes(':')
    ? digits.split(':').reduce((sum, place) => sum * 60n + BigInt(place), 0n)
    : BigInt(/^0\d/.test(digits) ? `0o${digits}` : digits);
  return integer(text.startsWith('-') ? -magnitude : magnitude);
}

function unsigned(text: string): string {
  return text.replace(/^[-+]|_/g, '');
}
