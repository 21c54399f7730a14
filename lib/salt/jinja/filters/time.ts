import { define, entry, type Natives } from '../../python/callable.ts';
import { fail, unsupported } from '../../python/errors.ts';
import { toFloat } from '../../python/numbers.ts';
import { asText, type Py } from '../../python/objects.ts';

const DAYS = 'Sunday Monday Tuesday Wednesday Thursday Friday Saturday'.split(' ');
const MONTHS = 'January February March April May June July August September October November December'.split(' ');
const YEAR_10000 = 253_402_300_800;

const padded = (value: number, width = 2, fill = '0'): string => String(value).padStart(width, fill);

/** In UTC, as on a master whose clock is set to it. A time of None is now. */
function strftime(time: Py, format: Py = '%Y-%m-%d'): string {
  const seconds = time === null ? Date.now() / 1000 : (toFloat(time) ?? unsupported('a date that is not in seconds'));
  if (!(seconds >= 0 && seconds < YEAR_10000)) fail('the time is before 1970 or after 9999');
  const date = new Date(Math.floor(seconds) * 1000);
  const iso = date.toISOString();
  const [day, month] = [DAYS[date.getUTCDay()] as string, MONTHS[date.getUTCMonth()] as string];
  const fields: Record<string, string> = {
    '%': '%',
    a: day.slice(0, 3),
    A: day,
    b: month.slice(0, 3),
    B: month,
    d: iso.slice(8, 10),
    e: padded(date.getUTCDate(), 2, ' '),
    f: padded(Math.min(Math.round((seconds % 1) * 1e6), 999_999), 6),
    F: iso.slice(0, 10),
    H: iso.slice(11, 13),
    I: padded(date.getUTCHours() % 12 || 12),
    j: padded(Math.floor((date.getTime() - Date.UTC(date.getUTCFullYear())) / 86_400_000) + 1, 3),
    m: iso.slice(5, 7),
    M: iso.slice(14, 16),
    p: date.getUTCHours() < 12 ? 'AM' : 'PM',
    s: String(Math.floor(seconds)),
    S: iso.slice(17, 19),
    T: iso.slice(11, 19),
    u: String(date.getUTCDay() || 7),
    w: String(date.getUTCDay()),
    y: iso.slice(2, 4),
    Y: iso.slice(0, 4),
    z: '',
    Z: '',
  };
  return asText(format).replace(
    /%(.?)/gs,
    (whole, code: string) => entry(fields, code) ?? unsupported(`${whole} in a date`),
  );
}

const filter = define('date format?', strftime);

export const TIME_FILTERS: Natives = { date_format: filter, strftime: filter };
