/** Python's `str.format`, and the mini-language of its fields. */
import { Extension, type Float } from '../value.ts';
import { character, floatDigits, integerDigits, radixPrefix } from './digits.ts';
import { fail, unsupported } from './errors.ts';
import { concatText, spend } from './limits.ts';
import { floatOf, isNegative } from './numbers.ts';
import { assertDefined, type Int, isInt, isNumber, type Py, typeName, unmarked } from './objects.ts';
import { CONVERTERS } from './percent.ts';
import { pad, substring } from './strings.ts';
import { str } from './text.ts';

export interface Fields {
  /** Gives an argument by position or name. */
  readonly argument: (key: number | string) => Py | undefined;
  /** Follows `.name` or `[key]`. */
  readonly member: (value: Py, key: number | string, dotted: boolean) => Py | undefined;
}

const PIECE = /\{\{|\}\}|\{((?:[^{}]|\{[^{}]*\})*)\}|[{}]|[^{}]+/g;
const FIELD = /^([^.[!:]*)((?:\.[^.[!:]+|\[[^\]]+\])*)(?:!([sra]))?(?::(.*))?$/s;
const SPEC = /^(?:(.)?([<>=^]))?([-+ ])?(z)?(#)?(0)?(\d*)([,_])?(?:\.(\d+))?(.?)$/su;

const keyOf = (text: string): number | string => (/^\d+$/.test(text) ? Number(text) : text);

export function formatFields(template: string, { argument, member }: Fields): string {
  let automatic = 0;
  let manual = false;

  function field(text: string): string {
    const [, name = '', path = '', conversion = '', spec = ''] = FIELD.exec(text) ?? fail('invalid format field');
    const isAutomatic = name + path === '';
    manual ||= path === '' && typeof keyOf(name) === 'number';
    const key = isAutomatic ? automatic++ : keyOf(name);
    if (manual && automatic > 0) fail('cannot mix numbered and unnumbered format fields');
    let value = argument(key);
    for (const [, attribute, item = ''] of path.matchAll(/\.([^.[]+)|\[([^\]]+)\]/g)) {
      if (value !== undefined) value = member(value, attribute ?? keyOf(item), attribute !== undefined);
    }
    if (value === undefined) return fail(`no value for the format field {${key}${path}}`);
    return formatValue(CONVERTERS[conversion]?.(value) ?? value, expand(spec));
  }

  function expand(text: string): string {
    let result = '';
    for (const [whole, inner] of text.matchAll(PIECE)) {
      spend(1);
      if (whole === '{' || whole === '}') fail(`single '${whole}' in a format string`);
      const literal = whole === '{{' || whole === '}}' ? whole.slice(1) : whole;
      result = concatText(result, inner === undefined ? literal : field(inner));
    }
    return result;
  }

  return expand(template);
}

interface Spec {
  readonly fill: string;
  readonly align: string | undefined;
  readonly sign: string | undefined;
  readonly alternate: boolean;
  readonly zero: boolean;
  readonly width: number;
  readonly grouping: string | undefined;
  readonly precision: number | undefined;
  readonly type: string;
}

function parseSpec(text: string): Spec {
  const [, fill, align, sign, z, hash, zero, width, grouping, precision, type = ''] =
    SPEC.exec(text) ?? fail('invalid format specifier');
  if (z || type === 'n') unsupported(`'${z ?? type}' in a format specifier`);
  return {
    fill: fill ?? zero ?? ' ',
    align,
    sign,
    alternate: hash !== undefined,
    zero: zero !== undefined,
    width: Number(width),
    grouping,
    precision: precision === undefined ? undefined : Number(precision),
    type,
  };
}

export function formatValue(given: Py, specText: string): string {
  if (specText === '') return str(given);
  const value = unmarked(given);
  assertDefined(value);
  if (value instanceof Extension) unsupported('a format specifier for a datetime');
  const spec = parseSpec(specText);
  if (isNumber(value)) return formatNumber(value, spec);
  const fits = /^s?$/.test(spec.type) && !spec.sign && !spec.alternate && !spec.grouping && spec.align !== '=';
  if (typeof value !== 'string' || !fits) return fail(`invalid format specifier for a ${typeName(value)}`);
  return pad(substring(value, 0, spec.precision), spec.width, spec.align ?? '<', spec.fill);
}

function formatNumber(value: Int | Float, spec: Spec): string {
  const { type, fill, width, grouping } = spec;
  const whole = isInt(value) && /^[bcdoxX]?$/.test(type);
  const invalid = whole
    ? spec.precision !== undefined ||
      (grouping === ',' && /[boxX]/.test(type)) ||
      (type === 'c' && (spec.sign || grouping || spec.alternate))
    : !/^[eEfFgG%]?$/.test(type);
  if (invalid) fail(`invalid format specifier for a ${typeName(value)}`);
  const number = whole ? BigInt(value) : floatOf(value);
  let digits: string;
  if (typeof number === 'bigint') digits = type === 'c' ? character(number) : integerDigits(number, type);
  else if (type === '%') digits = `${floatDigits(number * 100, 'f', spec.precision, spec.alternate)}%`;
  else digits = floatDigits(number, type, spec.precision, spec.alternate);
  const sign = isNegative(number) ? '-' : (spec.sign?.replace('-', '') ?? '');
  const lead = sign + (spec.alternate ? radixPrefix(type) : '');
  const align = spec.align ?? (spec.zero ? '=' : '>');
  if (grouping) {
    const end = whole ? digits.length : digits.search(/\D|$/);
    const room = align === '=' && fill === '0' ? width - lead.length - (digits.length - end) : 0;
    digits = grouped(digits.slice(0, end), grouping, /[boxX]/.test(type) ? 4 : 3, room) + digits.slice(end);
  }
  return align === '=' ? lead + pad(digits, width - lead.length, '>', fill) : pad(lead + digits, width, align, fill);
}

/** Leading zeros that fill the width are grouped too. */
function grouped(digits: string, separator: string, size: number, width: number): string {
  if (digits === '') return '';
  const padded = pad(digits, width - Math.floor((width - 1) / (size + 1)), '>', '0');
  spend(padded.length);
  const groups: string[] = [];
  for (let end = padded.length; end > 0; end -= size) groups.push(padded.slice(Math.max(end - size, 0), end));
  return groups.reverse().join(separator);
}
