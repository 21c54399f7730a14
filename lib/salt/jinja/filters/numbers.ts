import { define, type Natives } from '../../python/callable.ts';
import { length } from '../../python/collections.ts';
import { truthy } from '../../python/compare.ts';
import { fail } from '../../python/errors.ts';
import { formatValue } from '../../python/format.ts';
import { parseInteger, round, toFloat, toInteger, truncate } from '../../python/numbers.ts';
import { asIndex, asText, isInt, isNumber, type Py, unmarked, wrongType } from '../../python/objects.ts';
import { divide, multiply, negate, positive, power } from '../../python/operators.ts';
import { strip } from '../../python/strings.ts';
import { str } from '../../python/text.ts';
import { Float } from '../../value.ts';
import { hasHash } from './salt-lists.ts';

function int(given: Py, fallback: Py = 0, base: Py = 10): Py {
  const value = unmarked(given);
  const whole = typeof value === 'string' ? parseInteger(value, isInt(base) ? Number(base) : -1) : toInteger(value);
  if (whole !== undefined) return whole;
  const float = toFloat(value);
  return float !== undefined && Number.isFinite(float) ? truncate(float) : fallback;
}

function roundFilter(value: Py, precision: Py = 0, method: Py = 'common'): Py {
  if (!isNumber(value)) return wrongType(value, 'a number');
  if (method === 'common') {
    return precision === null
      ? (toInteger(round(value, 0)) ?? fail('cannot round nan'))
      : round(value, asIndex(precision));
  }
  if (method !== 'ceil' && method !== 'floor') return fail('method must be common, ceil or floor');
  const scale = power(10, precision);
  const shifted = multiply(value, scale);
  return divide(shifted instanceof Float ? truncate(Math[method](shifted.value)) : shifted, scale);
}

function fileSize(value: Py, binary: Py = false): Py {
  const bytes = toFloat(value) ?? wrongType(value, 'a number');
  const base = truthy(binary) ? 1024 : 1000;
  if (bytes < base) return bytes === 1 ? '1 Byte' : `${truncate(bytes)} Bytes`;
  const unit = (index: number): number => Number(BigInt(base) ** BigInt(index + 2));
  const index = [0, 1, 2, 3, 4, 5, 6].find((candidate) => bytes < unit(candidate)) ?? 7;
  const prefix = base === 1024 ? `${'KMGTPEZY'[index]}i` : 'kMGTPEZY'[index];
  return `${formatValue(new Float((base * bytes) / unit(index)), '.1f')} ${prefix}B`;
}

function toNumber(given: Py): Py {
  const value = unmarked(given);
  if (typeof value !== 'string' && !isNumber(value)) return wrongType(value, 'a str or a number');
  const float = toFloat(value);
  return toInteger(value) ?? (float === undefined ? given : new Float(float));
}

function humanToBytes(size: Py, defaultUnit: Py = 'B', metric: Py = false): Py {
  const [, digits = '', given] = /^([0-9.]*)\s*(.*)/s.exec(strip(str(size))) ?? [];
  if (given?.includes('\n')) fail('a size spans lines');
  const unit = (given || asText(defaultUnit)).toLowerCase();
  const amount = toNumber(digits);
  if (!isNumber(amount) || !/^(b|[kmgtpezy](i?b)?)$/.test(unit)) return 0;
  const base = truthy(metric) && /^.b$/.test(unit) ? 1000 : 1024;
  return toInteger(multiply(amount, power(base, 'bkmgtpezy'.indexOf(unit[0] as string)))) ?? 0;
}

export const NUMBER_FILTERS: Natives = {
  abs: define('x /', (value) => {
    if (value instanceof Float) return new Float(Math.abs(value.value));
    return isInt(value) && Number(value) < 0 ? negate(value) : positive(value);
  }),
  filesizeformat: define('value binary?', fileSize),
  float: define('value default?', (value, fallback = new Float(0)) => {
    const float = toFloat(value);
    return float === undefined ? fallback : new Float(float);
  }),
  human_to_bytes: define('size default_unit? handle_metric?', humanToBytes),
  int: define('value default? base?', int),
  is_hex: define(
    'value',
    (value) => typeof unmarked(value) === 'string' && parseInteger(asText(value), 16) !== undefined,
  ),
  round: define('value precision? method?', roundFilter),
  str_to_num: define('text', toNumber),
  to_bool: define('val', (given) => {
    const value = unmarked(given);
    if (typeof value === 'string') return /^(yes|1|true)$/.test(value.toLowerCase());
    return isInt(value) ? Number(value) > 0 : !hasHash(value) && length(value) > 0;
  }),
  to_num: define('text', toNumber),
};
