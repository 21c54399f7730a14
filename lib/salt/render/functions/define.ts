/** How a `salt[...]` function takes its arguments and reaches its scope. */
import { TemplateFault } from '../../jinja/index.ts';
import { deepCopy } from '../../merge.ts';
import { typeName } from '../../python/objects.ts';
import { repr } from '../../python/text.ts';
import { type Dict, dictOf, isDict, type Value } from '../../value.ts';
import type { Scope, Sources } from '../scope.ts';

export type Implementation = (scope: Scope, args: Value[], kwargs: Map<string, Value>) => Value;
export type Functions = Record<string, Implementation>;

export const REQUIRED = Symbol('required');

/** `parameters` are Python's, in order, each with its default. `rest` takes further positional arguments. */
export function define<Name extends string>(
  parameters: Record<Name, Value | typeof REQUIRED>,
  run: (given: Record<Name, Value>, scope: Scope) => Value,
): Implementation {
  const names = Object.keys(parameters) as Name[];
  const variadic = names[0] === 'rest';
  return (scope, args, kwargs) => {
    const positional = variadic ? [args] : args;
    if (positional.length > names.length) throw new TemplateFault(`it takes at most ${names.length} arguments`);
    for (const name of kwargs.keys()) {
      const at = names.indexOf(name as Name);
      if (at < 0) throw new TemplateFault(`the argument '${name}' is not supported`);
      if (at < positional.length) throw new TemplateFault(`the argument '${name}' is given twice`);
    }
    const given = names.map((name, at) => {
      const value = at < positional.length ? positional[at] : kwargs.has(name) ? kwargs.get(name) : parameters[name];
      if (value === REQUIRED) throw new TemplateFault(`the argument '${name}' is missing`);
      return [name, value];
    });
    return run(Object.fromEntries(given), scope);
  };
}

export function text(value: Value): string {
  if (typeof value === 'string') return value;
  throw new TemplateFault(`expected a string, not ${typeName(value)}`);
}

export function mapping(value: Value): Dict {
  if (isDict(value)) return value;
  throw new TemplateFault(`expected a dict, not ${typeName(value)}`);
}

export function list(value: Value): Value[] {
  if (Array.isArray(value)) return value;
  throw new TemplateFault(`expected a list, not ${typeName(value)}`);
}

export function dataOf(scope: Scope, name: 'grains' | 'pillar' | 'opts'): Dict {
  return dictOf(scope.variables[name]);
}

/** `??` will not do, since `None` is a value. */
export function orElse(found: Value | undefined, fallback: Value): Value {
  return found === undefined ? fallback : found;
}

export function sourceOf<Name extends keyof Sources>(scope: Scope, name: Name): NonNullable<Sources[Name]> {
  const source = scope.sources[name];
  if (!source) throw new TemplateFault('it is available only in pillar that the master renders');
  return source;
}

/** Asks once for each `question` in a pillar, and gives every caller its own copy of the answer. */
export function fetched(scope: Scope, question: Value[], fetch: () => Promise<Value>): Value {
  return deepCopy(scope.fetches.now(repr(question), fetch));
}
