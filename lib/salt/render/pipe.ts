import { LRUCache } from 'lru-cache';
import { renderTemplate } from '../jinja/index.ts';
import { deepCopy } from '../merge.ts';
import { truthy } from '../python/compare.ts';
import { PythonError } from '../python/errors.ts';
import { parseJson } from '../python/json.ts';
import { SourceError } from '../source-error.ts';
import type { Value } from '../value.ts';
import { parseYaml } from '../yaml/index.ts';
import { saltFunction } from './functions/table.ts';
import { decryptValue } from './gpg.ts';
import { Quarantine } from './quarantine.ts';
import type { Scope, TemplateSource } from './scope.ts';
import { pipeOf } from './source.ts';
import { templateOf } from './template.ts';

/** Most files render to the same text for most minions, and copying a value is many times faster than parsing it. */
const parsed = new LRUCache<string, { value: Value }>({
  maxSize: 4_000_000,
  sizeCalculation: (_, text) => text.length + 100,
});

/** One attempt to take a file through its renderers. It may be suspended: see `untilFetched`. */
export function renderPipe(input: TemplateSource, scope: Scope): Value {
  const { file } = input;
  if (input.source.trim() === '') return new Map();
  const quarantine = scope.untrusted ? new Quarantine() : undefined;
  let value: Value = input.source;
  for (const renderer of pipeOf(input, scope.settings.renderer)) {
    if (renderer === 'gpg') {
      value = decryptValue(value, file, scope);
    } else if (typeof value !== 'string') {
      throw new SourceError(`the ${renderer} renderer needs text, so it must come earlier in the #! line`, file, 1);
    } else if (renderer === 'jinja') {
      value = renderJinja({ file, source: value }, scope, quarantine);
    } else {
      const parse = quarantine?.parse ?? (renderer === 'yaml' ? parseYamlOnce : parseJsonSls);
      value = parseRendered(parse, value, input);
    }
  }
  return quarantine && typeof value === 'string' ? quarantine.restore(value) : value;
}

function renderJinja(input: TemplateSource, scope: Scope, quarantine: Quarantine | undefined): string {
  const text = renderTemplate(templateOf(input, scope.settings, scope.variables.sls !== ''), {
    variables: scope.variables,
    load: (path) => scope.load(path),
    salt: (name) => saltFunction(name, scope),
    parseYaml: quarantine?.parse ?? parseYamlOnce,
    print: quarantine?.print,
  });
  // Jinja drops a final newline, and Salt puts it back.
  return input.source.endsWith('\n') ? `${text}\n` : text;
}

function parseRendered(parse: (text: string, file: string) => Value, text: string, input: TemplateSource): Value {
  try {
    const value = parse(text, input.file);
    return truthy(value) ? value : new Map();
  } catch (error) {
    if (!(error instanceof SourceError) || lineCount(text) === lineCount(input.source)) throw error;
    throw new SourceError(`${error.reason} (the line counts in the text that Jinja rendered)`, error.file, error.line);
  }
}

function parseYamlOnce(text: string, file: string): Value {
  let known = parsed.get(text);
  if (!known) {
    known = { value: parseYaml(text, file) };
    parsed.set(text, known);
  }
  return deepCopy(known.value);
}

export function parseJsonSls(text: string, file: string): Value {
  const json = text.replace(/^#!.*/, '');
  try {
    return json.trim() === '' ? null : parseJson(json);
  } catch (error) {
    if (!(error instanceof PythonError)) throw error;
    const [, reason = error.message, line] = /^(.*) at line (\d+) column \d+$/.exec(error.message) ?? [];
    throw new SourceError(reason, file, line === undefined ? undefined : Number(line));
  }
}

function lineCount(text: string): number {
  return text.split('\n').length;
}
