/** Salt's filters for text and regular expressions. */
import { posix } from 'node:path';
import { callMethod } from '../../python/attributes.ts';
import { define, type Native, type Natives, variadic } from '../../python/callable.ts';
import { toList } from '../../python/collections.ts';
import { truthy } from '../../python/compare.ts';
import { encode } from '../../python/encoding.ts';
import { fail, PythonError } from '../../python/errors.ts';
import { joinText } from '../../python/limits.ts';
import { asText, type Py, tuple, unmarked } from '../../python/objects.ts';
import { add } from '../../python/operators.ts';
import { compileRegex, escapeRegex, type PythonRegex, substitute } from '../../python/regex.ts';
import { capitalize, isLower, isSpace, isUpper, split } from '../../python/strings.ts';
import { fnmatch } from '../../targeting/glob.ts';

const flagsOf = (ignoreCase: Py = false, multiline: Py = false): string =>
  (truthy(ignoreCase) ? 'i' : '') + (truthy(multiline) ? 'm' : '');

/** `anchor` is `y` to match only at the start. */
export function search(
  anchor: 'y' | '',
  ...[text = null, pattern = null, ignoreCase, multiline]: Py[]
): { regex: PythonRegex; match: RegExpExecArray | null } {
  const regex = compileRegex(asText(pattern), flagsOf(ignoreCase, multiline) + anchor);
  return { regex, match: regex.exec(asText(text)) };
}

function groupsFilter(anchor: 'y' | ''): Native {
  return define('txt rgx ignorecase? multiline?', (...args) => {
    const { regex, match } = search(anchor, ...args);
    if (!match) return null;
    return tuple(match.length === 1 ? [match[0]] : match.slice(1).map((_, index) => regex.group(match, index + 1)));
  });
}

/** Salt tries each entry as a glob and then as a regular expression, which it may well not be. */
function isListed(value: Py, list: Py): boolean {
  return (typeof unmarked(list) === 'string' ? [list] : toList(list)).map(asText).some((pattern) => {
    if (fnmatch(asText(value), pattern)) return true;
    try {
      return compileRegex(`\\A${pattern}\\Z`, 'y').test(asText(value));
    } catch (error) {
      if (error instanceof PythonError && error.message.startsWith('invalid regular expression')) return false;
      throw error;
    }
  });
}

function snakeCase(value: Py): Py {
  const chars = toList(asText(value) || fail('the text is empty')) as string[];
  const startsWord = (char: string, index: number): boolean =>
    index > 0 && isUpper(char) && (isLower(chars[index - 1] ?? '') || isLower(chars[index + 1] ?? ''));
  return chars.map((char, index) => (startsWord(char, index) ? '_' : '') + char.toLowerCase()).join('');
}

/** Python keeps exactly two leading slashes, and no trailing one. */
function normalisePath(path: string): string {
  return (/^\/\/(?!\/)/.test(path) ? '/' : '') + posix.normalize(path).replace(/(?<=.)\/$/, '');
}

function joinPath([root = '', ...rest]: string[]): string {
  const start = normalisePath(root);
  const tail = joinText(rest.map(normalisePath), '/').replace(/^\/+/, '');
  return normalisePath(start.endsWith('/') ? start + tail : `${start}/${tail}`);
}

export const SALT_TEXT_FILTERS: Natives = {
  check_whitelist_blacklist: define(
    'value whitelist? blacklist?',
    (value, allowed = null, denied = null) =>
      !(truthy(denied) && isListed(value, denied)) && (!truthy(allowed) || isListed(value, allowed)),
  ),
  contains_whitespace: define('text', (text) => isSpace(asText(text))),
  path_join: variadic((parts) => joinPath(parts.map(asText))),
  quote: define('txt', (value) => {
    if (!truthy(value)) return "''";
    return /[^\w@%+=:,./-]/.test(asText(value)) ? quoteForShell(value) : value;
  }),
  regex_escape: define('value', (text) => escapeRegex(asText(text))),
  regex_match: groupsFilter('y'),
  regex_replace: define('txt rgx val ignorecase? multiline?', (text, pattern, replacement, ignoreCase, multiline) =>
    substitute(asText(pattern), asText(replacement), asText(text), flagsOf(ignoreCase, multiline)),
  ),
  regex_search: groupsFilter(''),
  skip: define('data', () => ''),
  to_bytes: define('s encoding?', (value, encoding = null) =>
    value instanceof Uint8Array ? value : encode(asText(value), encoding ?? 'utf8'),
  ),
  to_camelcase: define('snake_input uppercamel?', (text, upper = false) =>
    joinText(split(asText(text), '_').map((word, index) => (index > 0 || truthy(upper) ? capitalize(word) : word))),
  ),
  to_snake_case: define('camel_input', snakeCase),
};

/** With Python's own operations, since on Markup they escape the quotes, in Salt too. */
function quoteForShell(value: Py): Py {
  return add(add("'", callMethod(value, 'replace', "'", `'"'"'`)), "'");
}
