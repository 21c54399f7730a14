/** Salt's filters that write and read YAML and JSON. */
import { define, type Native, type Natives } from '../../python/callable.ts';
import { length, unpack } from '../../python/collections.ts';
import { sorted, truthy } from '../../python/compare.ts';
import { decode } from '../../python/encoding.ts';
import { fail, PythonError, unsupported } from '../../python/errors.ts';
import { dumpJson, type JsonOptions, parseJson } from '../../python/json.ts';
import { deeper, joinText, replaceEach, reserveText, spend, spendOnText } from '../../python/limits.ts';
import {
  asDict,
  asIndex,
  asText,
  isNumber,
  Markup,
  OrderedDict,
  type Py,
  type PyDict,
  PyObject,
  wrongType,
} from '../../python/objects.ts';
import { strip } from '../../python/strings.ts';
import { codeEscape, repr, sequenceText, str } from '../../python/text.ts';
import { SourceError } from '../../source-error.ts';
import type { Value } from '../../value.ts';
import { dumpYaml, parseYaml } from '../../yaml/index.ts';
import { Omitted, Undefined } from '../undefined.ts';
import { LoadedFile } from '../values.ts';

function undefinedIn(value: Py, depth: number): Undefined | undefined {
  if (value instanceof Undefined) return value instanceof Omitted ? undefined : value;
  if (!Array.isArray(value) && !(value instanceof Map)) return undefined;
  for (const item of value.values()) {
    const found = undefinedIn(item, deeper(depth));
    if (found) return found;
  }
  return undefined;
}

/** Salt's wrapper: a subject with an undefined value anywhere inside gives an undefined result. */
const guarded =
  (native: Native): Native =>
  (args, kwargs) =>
    undefinedIn(args[0] ?? null, 0) ?? native(args, kwargs);

export function refusingUndefined(filters: Natives): Natives {
  return Object.fromEntries(Object.entries(filters).map(([name, native]) => [name, guarded(native)]));
}

/** A copy for the YAML writer, with the keys of a dict sorted if they can be, and those of an `odict` left alone. */
function forYaml(value: Py, depth: number): Value {
  if (value instanceof PyObject) unsupported(`writing a ${value.type} as YAML, for which Salt writes NULL,`);
  if (typeof value === 'string') spend(value.length / 2);
  if (Array.isArray(value)) return value.map((item) => forYaml(item, deeper(depth)));
  if (!(value instanceof Map)) return value;
  const keys = [...value.keys()];
  if (keys.some(Array.isArray)) unsupported('writing a tuple as a key in YAML');
  const sortable =
    !(value instanceof OrderedDict) && (keys.every(isNumber) || keys.every((key) => typeof key === 'string'));
  const pairs = sortable ? sorted([...value], ([key]) => key) : [...value];
  return new Map(pairs.map(([key, item]) => [forYaml(key, depth), forYaml(item, deeper(depth))]));
}

function yaml(value: Py, flow: Py = true): Py {
  return new Markup(dumpYaml(forYaml(value, 0), { flow: flow === null ? null : truthy(flow), sortKeys: false }));
}

const SHORT_ESCAPES = new Map(
  [...'\0\x07\b\t\n\v\f\r\x1b"\\\x85\xa0\u2028\u2029'].map((char, index) => [char, '0abtnvfre"\\N_LP'[index]]),
);

/** YAML's double-quoted style on one line. With `keepUnicode`, printable characters beyond ASCII stay as they are. */
export function doubleQuoted(text: string, keepUnicode: boolean): string {
  reserveText(text.length);
  const special = keepUnicode ? /[^ -~\xa0-\u2027\u202a-\ud7ff\ue000-\ufefe\uff00-\ufffd]|["\\]/gu : /[^ -~]|["\\]/gu;
  const body = replaceEach(text, special, (char) => {
    const code = codeEscape(char);
    return `\\${SHORT_ESCAPES.get(char) ?? code[1] + code.slice(2).toUpperCase()}`;
  });
  return `"${body}"`;
}

function yamlScalar(value: Py): Py {
  if (typeof value === 'string') return doubleQuoted(value, false);
  if (value instanceof Uint8Array) unsupported('yaml_encode on bytes');
  return value === null || isNumber(value) ? dumpYaml(value) : wrongType(value, 'a scalar for yaml_encode');
}

function indentOf(indent: Py): JsonOptions['indent'] {
  if (indent === null) return undefined;
  return typeof indent === 'string' ? indent : asIndex(indent);
}

function toJson(value: Py, indent: Py = null, sortKeys: Py = false, ensureAscii: Py = true, separators: Py = null): Py {
  const text = dumpJson(value, {
    indent: indentOf(indent),
    sortKeys: truthy(sortKeys),
    ensureAscii: truthy(ensureAscii),
    separators: separators === null ? undefined : (unpack(separators, 2).map(asText) as [string, string]),
  });
  return replaceEach(text, /[<>&']/g, (char) => `\\u00${char.charCodeAt(0).toString(16)}`);
}

/** Python's `pprint`, for a value that it would put on one line. */
function prettyPrint(root: Py): string {
  function show(value: Py, depth: number): string {
    if (Array.isArray(value)) return sequenceText(value, (item) => show(item, deeper(depth)));
    if (!(value instanceof Map) || value instanceof OrderedDict) return repr(value);
    const members = sorted([...value], ([key]) => key).map(
      ([key, item]) => `${repr(key)}: ${show(item, deeper(depth))}`,
    );
    return `{${joinText(members, ', ')}}`;
  }
  const text = show(root, 0);
  return length(text) > 80 ? unsupported('pretty-printing a value that needs more than one line') : text;
}

function sourceOf(value: Py): string {
  if (value instanceof LoadedFile) return value.str();
  return value instanceof Uint8Array ? decode(value) : asText(value);
}

/** A fault in an imported file is reported there. One in other text is reported where the text is loaded. */
export function yamlLoader(parse: typeof parseYaml = parseYaml): Native {
  return guarded(
    define('value', (value) => {
      const text = sourceOf(value);
      spend(text.length);
      try {
        return parse(text, value instanceof LoadedFile ? value.file : 'load_yaml');
      } catch (error) {
        if (value instanceof LoadedFile || !(error instanceof SourceError)) throw error;
        return fail(`line ${error.line ?? 1} of the text given to load_yaml: ${error.reason}`);
      }
    }),
  );
}

function loadJson(value: Py): Py {
  const text = sourceOf(value);
  spendOnText(text.length);
  try {
    return parseJson(text);
  } catch (error) {
    throw value instanceof LoadedFile && error instanceof PythonError
      ? new SourceError(error.message, value.file)
      : error;
  }
}

export const SERIALISING_FILTERS: Natives = {
  ...refusingUndefined({
    dict_to_sls_yaml_params: define('value flow_style?', (dict, flow = false) =>
      yaml(
        [...asDict(dict)].map((pair): PyDict => new Map([pair])),
        flow,
      ),
    ),
    json: define('value sort_keys? indent?', (value, sortKeys = true, indent = null) => {
      const options = { sortKeys: truthy(sortKeys), indent: indentOf(indent), ensureAscii: false };
      return new Markup(strip(dumpJson(value, options)));
    }),
    load_json: define('value', loadJson),
    load_text: define('value', (value) => (value instanceof LoadedFile ? value.str() : value)),
    python: define('value', (value) => new Markup(prettyPrint(value))),
    tojson: define('val indent? * sort_keys? ensure_ascii? separators?', toJson),
    yaml: define('value flow_style?', yaml),
  }),
  load_yaml: yamlLoader(),
  pprint: define('value', prettyPrint),
  yaml_dquote: define('text', (value) => doubleQuoted(str(value), false)),
  yaml_encode: define('data', yamlScalar),
  yaml_squote: define('text', (value) => {
    const text = str(value).replaceAll("'", "''");
    return `'${text.replace(/(?<![\n\x85\u2028\u2029])\n/g, '\n\n')}'`;
  }),
};
