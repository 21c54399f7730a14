import { fail } from '../python/errors.ts';
import { asText, type Kwargs, type Py, PyObject, tuple } from '../python/objects.ts';
import { call, compileArguments, compileExpression } from './expressions.ts';
import type { Frame } from './frame.ts';
import { type Execute, nestedCall, Output, type Scope } from './runtime.ts';
import type { Signature, StatementOf } from './syntax.ts';
import { Undefined } from './undefined.ts';

export class Macro extends PyObject {
  readonly type = 'macro';

  constructor(
    private readonly attributes: ReadonlyMap<string, Py>,
    private readonly render: (args: Py[], kwargs: Kwargs) => string,
  ) {
    super();
  }

  override attribute(name: string): Py | undefined {
    return this.attributes.get(name);
  }

  override call(args: Py[], kwargs: Kwargs): Py {
    return nestedCall(() => this.render(args, kwargs));
  }
}

/** `name` is null for the body of a `call` block. */
export function compileMacro(name: string | null, signature: Signature, frame: Frame): (scope: Scope) => Macro {
  const inner = frame.inner('function');
  const names = signature.parameters.map((parameter) => parameter.name);
  for (const parameter of names) inner.declare(parameter);
  const parameters = signature.parameters.map(({ name: parameter, fallback }) => ({
    parameter,
    missing: new Undefined(() => `parameter '${parameter}' was not provided`),
    fallback: fallback && compileExpression(fallback, inner),
  }));
  const body = inner.body(signature.body);
  const takes = (special: string): boolean => inner.reads.has(special) && !names.includes(special);
  const [takesCaller, takesKwargs, takesVarargs] = [takes('caller'), takes('kwargs'), takes('varargs')];
  const attributes = new Map<string, Py>([
    ['name', name],
    ['arguments', tuple(names)],
    ['caller', inner.reads.has('caller')],
    ['catch_kwargs', takesKwargs],
    ['catch_varargs', takesVarargs],
  ]);

  function bind(scope: Scope, args: Py[], kwargs: Kwargs): void {
    const { variables } = scope;
    const unused = new Map(kwargs);
    const take = (key: string): Py | undefined => (unused.delete(key) ? kwargs.get(key) : undefined);
    for (const [index, { parameter, missing }] of parameters.entries()) {
      const value = index < args.length ? args[index] : take(parameter);
      variables.set(parameter, value === undefined ? missing : value);
    }
    if (takesCaller) variables.set('caller', take('caller') ?? new Undefined(() => 'no caller is defined'));
    if (takesKwargs) variables.set('kwargs', unused);
    else for (const key of unused.keys()) fail(`macro '${name ?? 'caller'}' takes no keyword argument '${key}'`);
    if (takesVarargs) variables.set('varargs', tuple(args.slice(names.length)));
    else if (args.length > names.length) fail(`macro '${name ?? 'caller'}' takes at most ${names.length} argument(s)`);
    for (const { parameter, missing, fallback } of parameters) {
      if (fallback && variables.get(parameter) === missing) variables.set(parameter, fallback(scope));
    }
  }

  return (home) =>
    new Macro(attributes, (args, kwargs) => {
      const [scope, output] = [home.inner(), new Output()];
      bind(scope, args, kwargs);
      body(scope, output);
      return output.text;
    });
}

export function compileCallBlock(node: StatementOf<'call'>, frame: Frame): Execute {
  const [subject, evaluateArguments] = [compileExpression(node.subject, frame), compileArguments(node.args, frame)];
  const caller = compileMacro(null, node, frame);
  return (scope, output) => {
    const macro = subject(scope);
    const [args, kwargs] = evaluateArguments(scope, []);
    const text = asText(call(macro, args, new Map(kwargs).set('caller', caller(scope))));
    output.write(macro instanceof Macro ? text : scope.printed(text));
  };
}
