/** Jinja as Salt configures it: sandboxed, strict about undefined names, and with Python's values. */
import { LIMITS, metered } from '../python/limits.ts';
import type { Py } from '../python/objects.ts';
import { SourceError } from '../source-error.ts';
import { Blocks } from './blocks.ts';
import { located } from './errors.ts';
import { Frame, type Unit } from './frame.ts';
import { GLOBALS } from './globals.ts';
import { resolveName } from './imports.ts';
import { tokenize, type WhitespaceOptions } from './lexer.ts';
import { parseStatements } from './parse.ts';
import { type Host, Module, type Rendering, type SaltCall, type Template } from './runtime.ts';
import { ifelse, SaltFunctions } from './salt-functions.ts';
import { compileStatements } from './statements.ts';
import { Tokens } from './tokens.ts';

export { TemplateFault, UnsupportedError } from './errors.ts';
export type { Host, Origin, SaltFunction, Template } from './runtime.ts';

/** Throws SourceError for a syntax error, and its subclass UnsupportedError for a feature that Saltern lacks. */
export function compileTemplate(source: string, file: string, options: WhitespaceOptions = {}): Template {
  if (source.length > LIMITS.characters) {
    throw new SourceError(`the template is longer than the limit of ${LIMITS.characters} characters`, file);
  }
  const unit: Unit = { file, blocks: new Map(), saltCalls: [], lacking: [], compile: compileStatements };
  const frame = new Frame(unit, 'file');
  let tokens: Tokens | undefined;
  try {
    tokens = new Tokens(tokenize(source, file, options), file);
    const body = frame.body(parseStatements(tokens));
    if (unit.lacking[0]) throw unit.lacking[0];
    const execute: Template['execute'] = (scope, output) => {
      if (frame.reads.has('self')) scope.variables.set('self', new Blocks(scope.module));
      return body(scope, output);
    };
    return { file, options, execute, blocks: unit.blocks, saltCalls: unit.saltCalls };
  } catch (error) {
    throw located(error, file, tokens?.current.line ?? 1);
  }
}

/** Like Jinja, this drops the template's final newline. An exception of the host's own passes through untouched. */
export function renderTemplate(template: Template, host: Host): string {
  const salt = new SaltFunctions(host);
  const globals = new Map<string, Py>(GLOBALS).set('salt', salt).set('ifelse', ifelse(salt));
  for (const [name, value] of Object.entries(host.variables)) globals.set(name, value);
  // Jinja remembers a file by the name as written, and does not ask Salt's loader again.
  const known = new Map<string, Template>();
  const rendering: Rendering = {
    host,
    globals,
    imported: new Map(),
    template(name, from) {
      const path = known.has(name) ? undefined : resolveName(name, globals);
      const loaded = path === undefined ? undefined : host.load(path, from);
      // A copy, since the same file under two names runs twice.
      if (loaded) known.set(name, { ...compileOnce(loaded.source, loaded.file, template.options) });
      return known.get(name);
    },
  };
  return metered(() => new Module(rendering, new Map(globals)).run(template).output.text);
}

/** The names of the `salt[...]` functions that can be read from the source. */
export function saltCalls(template: Template): SaltCall[] {
  return [...template.saltCalls];
}

const CACHED_IMPORTS = 200;
const compiled = new Map<string, { readonly source: string; readonly template: Template }>();

function compileOnce(source: string, file: string, options: WhitespaceOptions): Template {
  const key = `${options.trimBlocks} ${options.lstripBlocks} ${file}`;
  const cached = compiled.get(key);
  if (cached?.source === source) return cached.template;
  const template = compileTemplate(source, file, options);
  if (compiled.size >= CACHED_IMPORTS) compiled.clear();
  compiled.set(key, { source, template });
  return template;
}
