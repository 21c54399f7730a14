import { unpack } from '../python/collections.ts';
import { fail } from '../python/errors.ts';
import type { Py } from '../python/objects.ts';
import type { Frame } from './frame.ts';
import { Namespace } from './globals.ts';
import type { Scope } from './runtime.ts';
import type { Target } from './syntax.ts';

export type Assign = (scope: Scope, value: Py) => void;

/** A `parameter` has its value before its scope's body runs. What a file imports, it does not export in turn. */
export function compileTarget(target: Target, frame: Frame, role: 'variable' | 'parameter' | 'import'): Assign {
  if (Array.isArray(target)) {
    const parts = target.map((part) => compileTarget(part, frame, role));
    return (scope, value) => {
      const items = unpack(value, parts.length);
      for (const [index, assign] of parts.entries()) assign(scope, items[index] as Py);
    };
  }
  if (typeof target !== 'string') {
    frame.read(target.namespace);
    return (scope, value) => {
      const namespace = scope.get(target.namespace);
      if (!(namespace instanceof Namespace)) fail(`'${target.namespace}' is not a namespace, so it takes no attribute`);
      namespace.members.set(target.attribute, value);
    };
  }
  if (target === 'loop' && frame.inLoop) fail("cannot assign to 'loop' inside a loop");
  if (role === 'parameter') frame.declare(target);
  else frame.assign(target);
  if (frame.kind !== 'file') return (scope, value) => scope.variables.set(target, value);
  const exported = role === 'variable' && !target.startsWith('_');
  return ({ variables, module }, value) => {
    variables.set(target, value);
    module.variables.set(target, value);
    if (exported) module.exported.add(target);
    else module.exported.delete(target);
  };
}
