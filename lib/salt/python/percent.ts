import { Float } from '../value.ts';
import { itemOf } from './collections.ts';
import { character, floatDigits, integerDigits, radixPrefix } from './digits.ts';
import { fail } from './errors.ts';
import { concatText, spend, spendOnText } from './limits.ts';
import { floatOf, isNegative, truncate } from './numbers.ts';
import { asIndex, assertDefined, isInt, isList, isNumber, isTuple, type Py, unmarked, wrongType } from './objects.ts';
import { codePoints, pad, substring } from './strings.ts';
import { ascii, repr, str } from './text.ts';

const CONVERSION = /%%|%(?:\(([^()]*)\))?([-+ #0]*)(\*|\d*)(?:\.(\*|\d*))?[hlL]?(.?)|[^%]+/gs;

export const CONVERTERS: Readonly<Record<string, (value: Py) => string>> = { s: str, r: repr, a: ascii };

/** Python's `template % operand`. */
export function percentFormat(template: string, operand: Py): string {
  assertDefined(operand);
  spendOnText(template.length);
  let pending = isTuple(operand) ? [...(operand as Py[])] : [operand];
  const next = (): Py =>
    pending.length > 0 ? (pending.shift() as Py) : fail('not enough arguments for format string');
  const count = (text: string): number => (text === '*' ? asIndex(next()) : Number(text));
  let result = '';
  for (const [whole, key, flags, widthText = '', precisionText, type = ''] of template.matchAll(CONVERSION)) {
    spend(1);
    if (flags === undefined) {
      result = concatText(result, whole === '%%' ? '%' : whole);
      continue;
    }
    if (key !== undefined) {
      const value = itemOf(operand, key);
      pending = [value === undefined ? fail(`no value for the format key '${key}'`) : value];
    }
    const width = count(widthText);
    const precision = precisionText === undefined ? undefined : Math.max(count(precisionText), 0);
    const [sign, digits] = convert(next(), type, flags, precision);
    const left = flags.includes('-') || width < 0;
    const zeros = flags.includes('0') && !left && !'srac'.includes(type);
    const text = sign + (zeros ? pad(digits, width - sign.length, '>', '0') : digits);
    result = concatText(result, pad(text, Math.abs(width), left ? '<' : '>'));
  }
  // Python lets anything that takes a subscript stand for a mapping, of which no key need be used.
  const isMapping = operand instanceof Map || isList(operand) || operand instanceof Uint8Array;
  if (pending.length > 0 && !isMapping) fail('not all arguments converted during string formatting');
  return result;
}

function convert(value: Py, type: string, flags: string, precision: number | undefined): [sign: string, text: string] {
  const converter = CONVERTERS[type];
  if (converter) return ['', substring(converter(value), 0, precision)];
  if (type === 'c') {
    const text = unmarked(value);
    return ['', typeof text === 'string' && codePoints(text).length === 1 ? text : character(asIndex(value))];
  }
  if (!/[diuoxXeEfFgG]/.test(type)) fail(type ? `unknown format character '${type}'` : 'incomplete format');
  if (!isNumber(value) || (/[oxX]/.test(type) && !isInt(value))) return wrongType(value, `a number for %${type}`);
  const plus = flags.includes('+') ? '+' : flags.includes(' ') ? ' ' : '';
  if (/[efg]/i.test(type)) {
    const float = floatOf(value);
    return [isNegative(float) ? '-' : plus, floatDigits(float, type, precision ?? 6, flags.includes('#'))];
  }
  const whole = value instanceof Float ? truncate(value.value) : BigInt(value);
  const prefix = flags.includes('#') ? radixPrefix(type) : '';
  return [(whole < 0 ? '-' : plus) + prefix, pad(integerDigits(whole, type), precision ?? 0, '>', '0')];
}
