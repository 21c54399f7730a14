import { type Context, createContext, Script } from 'node:vm';
import { fail, unsupported } from './errors.ts';
import { checkTime, joinText, LIMITS, replaceEach, spend } from './limits.ts';
import { type Translation, translate } from './regex-syntax.ts';
import { codePoints } from './strings.ts';

const LONGEST_PATTERN = 20_000;
/** V8 takes milliseconds to compile each, and cannot be interrupted meanwhile. */
const MOST_WORD_CLASSES = 400;
const CACHED_PATTERNS = 500;
/** Work below this takes milliseconds at worst, so it is spared the cost of a watchdog thread. */
const UNWATCHED_COST = 5_000_000;

let watchdog: { readonly script: Script; readonly context: Context } | undefined;
let watching = false;

/** A timeout of `vm` is the only thing that can stop V8 in the middle of a match. No user's code runs there. */
function watched<T>(cost: number, work: () => T): T {
  if (watching || cost < UNWATCHED_COST) return work();
  watchdog ??= { script: new Script('work()'), context: createContext({}) };
  watchdog.context.work = work;
  watching = true;
  try {
    return watchdog.script.runInContext(watchdog.context, { timeout: LIMITS.regexSeconds * 1000 });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
    return fail(`a regular expression takes more than the limit of ${LIMITS.regexSeconds} second to match`);
  } finally {
    watching = false;
    watchdog.context.work = undefined;
  }
}

/** A RegExp whose `exec` and `test` throw rather than backtrack without end. */
export class PythonRegex extends RegExp {
  static override get [Symbol.species](): RegExpConstructor {
    return RegExp;
  }

  constructor(
    readonly translation: Translation,
    flags: string,
  ) {
    // V8 also tries to match between the halves of a surrogate pair; there, this look-ahead finds no character.
    super(`(?=[^]|$)(?:${translation.source})`, `u${translation.ignoreCase ? 'i' : ''}${flags.replace(/[^gy]/g, '')}`);
  }

  override exec(text: string): RegExpExecArray | null {
    checkTime();
    const attempts = this.sticky ? 1 : text.length + 1;
    return watched(attempts * this.translation.cost(text.length), () => super.exec(text));
  }

  /** What a group matched, or null if it took no part. */
  group(match: RegExpExecArray, number: number): string | null {
    if (match[number] === undefined && this.translation.forgetfulGroups.has(number)) {
      unsupported('reading an optional group inside a repeat of a regular expression');
    }
    return match[number] ?? null;
  }
}

const translations = new Map<string, Translation>();

/**
 * Compiles a Python pattern. `flags` holds Python's letters (`i`, `m`, `s`, `x`, `a`), and `y` to match only at
 * the start, as `re.match` does. As with any sticky RegExp, reset `lastIndex` before using that one again.
 */
export function compileRegex(pattern: string, flags = ''): PythonRegex {
  if (pattern.length > LONGEST_PATTERN) {
    fail(`a regular expression is longer than the limit of ${LONGEST_PATTERN} characters`);
  }
  const key = `${flags}/${pattern}`;
  let translation = translations.get(key);
  if (!translation) {
    translation = translate(pattern, flags);
    if (translation.source.split('\\p{L}').length - 1 > MOST_WORD_CLASSES) {
      fail(
        `a regular expression has more than the limit of ${MOST_WORD_CLASSES} uses of \\w, where \\b counts as four`,
      );
    }
    if (translations.size >= CACHED_PATTERNS) translations.clear();
    translations.set(key, translation);
  }
  return new PythonRegex(translation, flags);
}

export function escapeRegex(text: string): string {
  return replaceEach(text, /[()[\]{}?*+\-|^$\\.&~# \t-\r]/g, (char) => `\\${char}`);
}

const REPLACEMENT_ESCAPE = /\\(?:g<([^>]*)>|(0[0-7]{0,2}|[0-3][0-7]{2})|(\d\d?)|(.?))|[^\\]+/gs;
const CONTROLS: Record<string, string> = {
  a: '\x07',
  b: '\b',
  f: '\f',
  n: '\n',
  r: '\r',
  t: '\t',
  v: '\v',
  '\\': '\\',
};

/** Text, and the numbers of the groups to put between. */
function parseReplacement(replacement: string, { groupCount, groupNames }: Translation): (string | number)[] {
  return Array.from(replacement.matchAll(REPLACEMENT_ESCAPE), ([whole, name, octal, digits, char]) => {
    if (octal !== undefined) return String.fromCharCode(Number.parseInt(octal, 8));
    if (char !== undefined) {
      return CONTROLS[char] ?? (/^[a-zA-Z]?$/.test(char) ? fail(`bad escape \\${char} in a replacement`) : whole);
    }
    const group = name ?? digits;
    if (group === undefined) return whole;
    const number = /^\d+$/.test(group) ? Number(group) : groupNames.get(group);
    return number !== undefined && number <= groupCount ? number : fail('invalid group reference in a replacement');
  });
}

/** After an empty match Python looks for a longer one at the same place, where JavaScript moves on. */
function longerMatch(regex: PythonRegex, text: string, at: number): RegExpExecArray | null {
  if (!/\}\?|\|/.test(regex.translation.source)) return null;
  const source = `(?:${regex.translation.source})(?<!^[^]{${codePoints(text.slice(0, at)).length}})`;
  const longer = new PythonRegex({ ...regex.translation, source }, 'y');
  longer.lastIndex = at;
  return longer.exec(text);
}

/** Python's `re.sub`. */
export function substitute(pattern: string, replacement: string, text: string, flags = ''): string {
  const regex = compileRegex(pattern, `${flags}g`);
  const template = parseReplacement(replacement, regex.translation);
  const parts: string[] = [];
  let copied = 0;

  function put(match: RegExpExecArray): void {
    spend(template.length + 1);
    parts.push(text.slice(copied, match.index));
    for (const part of template) parts.push(typeof part === 'string' ? part : (regex.group(match, part) ?? ''));
    copied = match.index + match[0].length;
    regex.lastIndex = copied;
  }

  watched((text.length + 1) * regex.translation.cost(text.length), () => {
    for (let match = regex.exec(text); match; match = regex.exec(text)) {
      put(match);
      if (match[0] !== '') continue;
      const longer = longerMatch(regex, text, copied);
      if (longer) put(longer);
      else regex.lastIndex += (text.codePointAt(copied) ?? 0) > 0xffff ? 2 : 1;
    }
  });
  return joinText([...parts, text.slice(copied)]);
}
