import { define, type Native, type Natives } from './callable.ts';
import { toList } from './collections.ts';
import { truthy } from './compare.ts';
import { encode } from './encoding.ts';
import { fail, unsupported } from './errors.ts';
import { joinText, replaceEach, spend, spendOnSearch } from './limits.ts';
import { asIndex, asText, isTuple, type Py, tuple } from './objects.ts';
import {
  capitalize,
  codePoints,
  isLower,
  isUpper,
  pad,
  repeat,
  replace,
  rsplit,
  split,
  splitLines,
  strip,
  substring,
  title,
  WHITESPACE,
} from './strings.ts';

function method(signature: string, body: (text: string, ...args: Py[]) => Py): Native {
  return define(`self ${signature}`, (self, ...args) => body(self as string, ...args));
}

function optionalText(value: Py): string | undefined {
  return value === null ? undefined : asText(value);
}

/** The part of a text that `start` and `end` select, and where it begins. */
function region(text: string, start: Py = null, end: Py = null): { part: string; offset: number } | undefined {
  if (start === null && end === null) return { part: text, offset: 0 };
  const { length } = codePoints(text);
  const bound = (index: number): number => (index < 0 ? Math.max(index + length, 0) : index);
  const offset = start === null ? 0 : bound(asIndex(start));
  const stop = end === null ? length : Math.min(bound(asIndex(end)), length);
  return offset > stop ? undefined : { part: substring(text, offset, stop), offset };
}

function finder(search: 'indexOf' | 'lastIndexOf', missing: () => number): Native {
  return method('sub start? end? /', (text, sub, start, end) => {
    const within = region(text, start, end);
    const wanted = asText(sub);
    spendOnSearch(text, wanted);
    const at = within?.part[search](wanted) ?? -1;
    return within && at >= 0 ? within.offset + codePoints(within.part.slice(0, at)).length : missing();
  });
}

function affix(test: 'startsWith' | 'endsWith'): Native {
  return method('affix start? end? /', (text, wanted, start, end) => {
    const part = region(text, start, end)?.part;
    return (isTuple(wanted) ? toList(wanted) : [wanted]).map(asText).some((one) => part?.[test](one));
  });
}

function partition(search: 'indexOf' | 'lastIndexOf'): Native {
  return method('sep /', (text, given) => {
    const separator = asText(given) || fail('empty separator');
    spendOnSearch(text, separator);
    const at = text[search](separator);
    if (at >= 0) return tuple([text.slice(0, at), separator, text.slice(at + separator.length)]);
    return tuple(search === 'indexOf' ? [text, '', ''] : ['', '', text]);
  });
}

function padder(align: string): Native {
  return method('width fillchar? /', (text, width, fill = ' ') => {
    if (codePoints(asText(fill)).length !== 1) fail('the fill character must be exactly one character long');
    return pad(text, asIndex(width), align, asText(fill));
  });
}

const stripper = (side: 'left' | 'right' | 'both'): Native =>
  method('chars? /', (text, chars = null) => strip(text, optionalText(chars), side));

const splitter = (cut: typeof split): Native =>
  method('sep? maxsplit?', (text, sep = null, limit = -1) => cut(text, optionalText(sep), asIndex(limit)));

/** True for a text that is not empty and has no character that matches. */
const without = (other: RegExp): Native => method('', (text) => text !== '' && !other.test(text));

/** Unicode's numeric types, on which these two depend, cannot be read from JavaScript. */
const digitTest = (doubtful: RegExp): Native =>
  method('', (text) => {
    if (doubtful.test(text)) unsupported('asking whether such a character is a digit');
    return /^\p{Nd}+$/u.test(text);
  });

const notFound = (): never => fail('substring not found');

export const STR_METHODS: Natives = {
  capitalize: method('', capitalize),
  casefold: method('', (text) => (/\P{ASCII}/u.test(text) ? unsupported('casefold beyond ASCII') : text.toLowerCase())),
  center: padder('center'),
  count: method('sub start? end? /', (text, sub, start, end) => {
    const [wanted, part] = [asText(sub), region(text, start, end)?.part];
    if (part === undefined) return 0;
    return wanted === '' ? codePoints(part).length + 1 : split(part, wanted).length - 1;
  }),
  encode: method('encoding? errors?', (text, encoding) => encode(text, encoding)),
  endswith: affix('endsWith'),
  expandtabs: method('tabsize?', (text, given = 8) => {
    const size = asIndex(given);
    const expand = (cell: string): string => cell + repeat(' ', size > 0 ? size - (codePoints(cell).length % size) : 0);
    spend(text.length);
    const cells = text.split(/(?<=[\t\r\n])/);
    return joinText(cells.map((cell) => (cell.endsWith('\t') ? expand(cell.slice(0, -1)) : cell)));
  }),
  find: finder('indexOf', () => -1),
  index: finder('indexOf', notFound),
  isalnum: without(/[^\p{L}\p{N}]/u),
  isalpha: without(/\P{L}/u),
  isascii: method('', (text) => !/\P{ASCII}/u.test(text)),
  isdecimal: without(/\P{Nd}/u),
  isdigit: digitTest(/\p{No}/u),
  isidentifier: method('', (text) => /^[\p{XIDS}_]\p{XIDC}*$/u.test(text)),
  islower: method('', isLower),
  isnumeric: digitTest(/[\p{No}\p{Nl}\p{Script=Han}]/u),
  isprintable: method('', (text) => !/(?! )[\p{C}\p{Z}]/u.test(text)),
  isspace: without(new RegExp(`[^${WHITESPACE}]`)),
  istitle: method('', (text) => /\p{Cased}/u.test(text) && title(text) === text),
  isupper: method('', isUpper),
  join: method('iterable /', (text, items) => joinText(toList(items).map(asText), text)),
  ljust: padder('<'),
  lower: method('', (text) => text.toLowerCase()),
  lstrip: stripper('left'),
  partition: partition('indexOf'),
  removeprefix: method('prefix /', (text, given) => {
    const prefix = asText(given);
    return text.startsWith(prefix) ? text.slice(prefix.length) : text;
  }),
  removesuffix: method('suffix /', (text, given) => {
    const suffix = asText(given);
    return text.endsWith(suffix) ? text.slice(0, text.length - suffix.length) : text;
  }),
  replace: method('old new count? /', (text, old, now, count = -1) =>
    replace(text, asText(old), asText(now), asIndex(count)),
  ),
  rfind: finder('lastIndexOf', () => -1),
  rindex: finder('lastIndexOf', notFound),
  rjust: padder('>'),
  rpartition: partition('lastIndexOf'),
  rsplit: splitter(rsplit),
  rstrip: stripper('right'),
  split: splitter(split),
  splitlines: method('keepends?', (text, keepEnds = false) => splitLines(text, truthy(asIndex(keepEnds)))),
  startswith: affix('startsWith'),
  strip: stripper('both'),
  swapcase: method('', (text) =>
    replaceEach(text, /\p{Uppercase}+|\p{Lowercase}+/gu, (run) =>
      isUpper(run) ? run.toLowerCase() : run.toUpperCase(),
    ),
  ),
  title: method('', title),
  upper: method('', (text) => text.toUpperCase()),
  zfill: method('width /', (text, width) => {
    const sign = /^[+-]?/.exec(text)?.[0] ?? '';
    return sign + pad(text.slice(sign.length), asIndex(width) - sign.length, '>', '0');
  }),
};
