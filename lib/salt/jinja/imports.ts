/** The tags that bring in another file. */
import { posix } from 'node:path';
import { toList } from '../python/collections.ts';
import { fail } from '../python/errors.ts';
import { asText, type Py } from '../python/objects.ts';
import { compileTarget } from './assignment.ts';
import { compileApplication, compileExpression } from './expressions.ts';
import type { Frame } from './frame.ts';
import { type Execute, Module, type Scope, type Template } from './runtime.ts';
import { NO_ARGUMENTS, type StatementOf } from './syntax.ts';
import { Undefined } from './undefined.ts';
import { LoadedFile } from './values.ts';

/**
 * Resolves `./` and `../` as Salt's loader does: against `tpldir`, which each load by a full name moves to the
 * directory of that file, for the rest of the rendering.
 */
export function resolveName(name: string, globals: Map<string, Py>): string | undefined {
  const relative = /^\.\.?(\/|$)/.test(name);
  const directory = relative ? globals.get('tpldir') : name.slice(0, Math.max(name.lastIndexOf('/'), 0));
  if (typeof directory !== 'string') return undefined;
  const path = relative ? posix.normalize(`${directory}/${name}`) : name;
  if (/^\.\.(\/|$)/.test(path)) return undefined;
  globals
    .set('tplfile', name)
    .set('tpldir', directory || '.')
    .set('tpldot', directory.replaceAll('/', '.'));
  return path;
}

function notFound(names: Py[]): never {
  return fail(`template not found: ${names.map(asText).join(', ')}`);
}

function templateOf(name: Py, scope: Scope, frame: Frame): Template {
  return scope.module.rendering.template(asText(name), frame.unit.file) ?? notFound([name]);
}

function run(template: Template, scope: Scope, withContext: boolean): Module {
  const { rendering } = scope.module;
  if (withContext) return new Module(rendering, scope.snapshot()).run(template);
  const module = rendering.imported.get(template) ?? new Module(rendering, new Map(rendering.globals)).run(template);
  rendering.imported.set(template, module);
  return module;
}

export function compileInclude(node: StatementOf<'include'>, frame: Frame): Execute {
  const names = compileExpression(node.template, frame);
  return (scope, output) => {
    const given = names(scope);
    const choices = Array.isArray(given) ? toList(given) : [given];
    for (const name of choices) {
      const template = scope.module.rendering.template(asText(name), frame.unit.file);
      if (template) return void output.write(run(template, scope, node.withContext).output.text);
    }
    return node.ignoreMissing ? undefined : notFound(choices);
  };
}

function compileLoad(node: StatementOf<'import' | 'from'>, frame: Frame): (scope: Scope) => LoadedFile {
  const name = compileExpression(node.template, frame);
  return (scope) => {
    const template = templateOf(name(scope), scope, frame);
    return new LoadedFile(template.file, run(template, scope, node.withContext));
  };
}

export function compileImport(node: StatementOf<'import'>, frame: Frame): Execute {
  const { format, line } = node;
  const load = compileLoad(node, frame);
  const parse = format && compileApplication('filter', { name: `load_${format}`, args: NO_ARGUMENTS, line }, frame);
  const assign = compileTarget(node.target, frame, format ? 'variable' : 'import');
  return (scope) => void assign(scope, parse ? parse(load(scope), scope) : load(scope));
}

export function compileFrom(node: StatementOf<'from'>, frame: Frame): Execute {
  const load = compileLoad(node, frame);
  const names = node.names.map(([name, alias]) => [name, compileTarget(alias, frame, 'import')] as const);
  return (scope) => {
    const loaded = load(scope);
    for (const [name, assign] of names) {
      const value = loaded.attribute(name);
      assign(scope, value === undefined ? new Undefined(() => `${loaded.file} does not export '${name}'`) : value);
    }
  };
}

export function compileExtends(node: StatementOf<'extends'>, frame: Frame): Execute {
  if (frame.kind !== 'file') fail("'extends' belongs at the top level");
  const name = compileExpression(node.template, frame);
  return (scope) => {
    if (scope.module.parent) fail('a template extends more than one other');
    scope.module.parent = templateOf(name(scope), scope, frame);
  };
}
