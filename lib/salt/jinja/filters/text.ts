/** Jinja's filters for text. */
import { callMethod } from '../../python/attributes.ts';
import { define, type Native, type Natives } from '../../python/callable.ts';
import { iterableOf, length, toList, unpack } from '../../python/collections.ts';
import { truthy } from '../../python/compare.ts';
import { toBytes } from '../../python/encoding.ts';
import { fail, unsupported } from '../../python/errors.ts';
import { joinText, replaceEach, reserveText, spend } from '../../python/limits.ts';
import { asDict, asIndex, asText, Markup, type Py, tuple, unmarked } from '../../python/objects.ts';
import { add, modulo } from '../../python/operators.ts';
import { repeat, replace, rsplit, splitLines, substring, WHITESPACE } from '../../python/strings.ts';
import { escapeHtml, str } from '../../python/text.ts';
import { Undefined } from '../undefined.ts';
import { LoadedFile } from '../values.ts';

/** Any value as text, but Markup stays Markup. */
const softStr = (value: Py): string | Markup => (value instanceof Markup ? value : str(value));

const viaMethod = (name: string): Native => define('s', (value) => callMethod(softStr(value), name));

function indent(value: Py, width: Py = 4, first: Py = false, blank: Py = false): Py {
  const margin = typeof unmarked(width) === 'string' ? asText(width) : repeat(' ', asIndex(width));
  const lines = splitLines(`${asText(value)}\n`).map((line, index) => {
    const indented = index === 0 ? truthy(first) : line !== '' || truthy(blank);
    return indented ? margin + line : line;
  });
  const text = joinText(lines, '\n');
  return value instanceof Markup ? new Markup(text) : text;
}

function truncate(value: Py, size: Py = 255, killWords: Py = false, end: Py = '...', leeway: Py = null): Py {
  const [room, slack] = [asIndex(size) - length(end), asIndex(leeway ?? 5)];
  if (room < 0 || slack < 0) fail('truncate needs a length that holds the ending, and no negative leeway');
  if (length(value) <= asIndex(size) + slack) return value;
  const cut = substring(asText(value), 0, room);
  const kept = truthy(killWords) ? cut : (rsplit(cut, ' ', 1)[0] as string);
  return add(value instanceof Markup ? new Markup(kept) : kept, end);
}

function urlQuote(value: Py, inQuery: boolean): string {
  const bytes = Buffer.from(value instanceof Uint8Array ? value : toBytes(str(value))).toString('latin1');
  reserveText(bytes.length);
  return replaceEach(bytes, /[^\w.~-]/g, (char) => {
    if (char === (inQuery ? ' ' : '/')) return inQuery ? '+' : char;
    return `%${char.charCodeAt(0).toString(16).toUpperCase().padStart(2, '0')}`;
  });
}

function urlEncode(value: Py): Py {
  if (typeof unmarked(value) === 'string' || !iterableOf(value)) return urlQuote(value, false);
  const pairs = value instanceof Map ? [...value] : toList(value).map((pair) => unpack(pair, 2));
  spend(pairs.length);
  const fields = pairs.map((pair) => pair.map((part) => urlQuote(part, true)).join('='));
  return joinText(fields, '&');
}

function xmlAttributes(dict: Py, autospace: Py = true): Py {
  spend(asDict(dict).size);
  const attributes = [...asDict(dict)]
    .filter(([, value]) => value !== null && !(value instanceof Undefined))
    .map(([key, value]) => {
      if (/[ \t-\r/>=]/.test(asText(key))) fail('invalid character in the name of an attribute');
      return ` ${escapeHtml(key)}="${escapeHtml(value)}"`;
    });
  return joinText(attributes).slice(truthy(autospace) ? 0 : 1);
}

const WORD = new RegExp(`[^-({[<${WHITESPACE}]+`, 'gu');

function titleWord(word: string): string {
  const [first = ''] = word;
  return first.toUpperCase() + word.slice(first.length).toLowerCase();
}

const escapeFilter = define('s /', (value) => {
  if (value instanceof LoadedFile) unsupported('escaping an imported file');
  return new Markup(escapeHtml(value));
});

export const TEXT_FILTERS: Natives = {
  capitalize: viaMethod('capitalize'),
  center: define('value width?', (value, width = 80) => callMethod(softStr(value), 'center', width)),
  e: escapeFilter,
  escape: escapeFilter,
  forceescape: define('value', (value) => new Markup(escapeHtml(str(value)))),
  format: ([template = null, ...args], kwargs) => {
    if (args.length > 0 && kwargs.size > 0) fail('format takes positional or keyword arguments, not both');
    return modulo(softStr(template), kwargs.size > 0 ? new Map(kwargs) : tuple(args));
  },
  indent: define('s width? first? blank?', indent),
  lower: viaMethod('lower'),
  replace: define('s old new count?', (value, old, now, count = null) =>
    replace(str(value), str(old), str(now), asIndex(count ?? -1)),
  ),
  safe: define('value', (value) => new Markup(str(value))),
  string: define('s /', softStr),
  title: define('s', (value) => replaceEach(str(value), WORD, titleWord)),
  trim: define('value chars?', (value, chars = null) => callMethod(softStr(value), 'strip', chars)),
  truncate: define('s length? killwords? end? leeway?', truncate),
  upper: viaMethod('upper'),
  urlencode: define('value', urlEncode),
  wordcount: define(
    's',
    (value) =>
      replaceEach(str(value), /[\p{L}\p{N}_]+|[^\p{L}\p{N}_]+/gu, (run) => (/^[\p{L}\p{N}_]/u.test(run) ? 'w' : ''))
        .length,
  ),
  xmlattr: define('d autospace?', xmlAttributes),
};
