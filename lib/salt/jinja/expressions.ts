import { invoke, NO_KWARGS } from '../python/callable.ts';
import { contains, slice, toList } from '../python/collections.ts';
import { compare, equals, truthy } from '../python/compare.ts';
import { setItem } from '../python/dicts.ts';
import { fail, unsupported } from '../python/errors.ts';
import { concatText, spend } from '../python/limits.ts';
import { asDict, asText, type Kwargs, type Py, PyObject, tuple, typeName } from '../python/objects.ts';
import { add, divide, floorDivide, modulo, multiply, negate, positive, power, subtract } from '../python/operators.ts';
import { str } from '../python/text.ts';
import { UnsupportedError } from './errors.ts';
import { filterOf, testOf } from './filters/index.ts';
import { yamlLoader } from './filters/serialising.ts';
import type { Frame } from './frame.ts';
import type { Evaluate, Scope } from './runtime.ts';
import type { Application, Arguments, BinaryOperator, Comparison, Expression } from './syntax.ts';
import { getAttribute, getItem, Omitted } from './undefined.ts';

const OPERATORS: Record<BinaryOperator, (a: Py, b: Py) => Py> = {
  '+': add,
  '-': subtract,
  '*': multiply,
  '/': divide,
  '//': floorDivide,
  '%': modulo,
  '**': power,
  '~': (a, b) => concatText(str(a), str(b)),
};

const COMPARISONS: Record<Comparison, (a: Py, b: Py) => boolean> = {
  '==': equals,
  '!=': (a, b) => !equals(a, b),
  '<': (a, b) => compare(a, b) < 0,
  '<=': (a, b) => compare(a, b) <= 0,
  '>': (a, b) => compare(a, b) > 0,
  '>=': (a, b) => compare(a, b) >= 0,
  in: (a, b) => contains(b, a),
  'not in': (a, b) => !contains(b, a),
};

const UNARY = { not: (value: Py) => !truthy(value), negative: negate, positive };

export function compileExpression(node: Expression, frame: Frame): Evaluate {
  const compile = (inner: Expression): Evaluate => compileExpression(inner, frame);
  switch (node.kind) {
    case 'constant':
      return () => node.value;
    case 'name':
      frame.read(node.name);
      return (scope) => scope.get(node.name);
    case 'list':
    case 'tuple': {
      const items = node.items.map(compile);
      const list = (scope: Scope): Py[] => {
        spend(items.length + 1);
        return items.map((item) => item(scope));
      };
      return node.kind === 'list' ? list : (scope) => tuple(list(scope));
    }
    case 'dict': {
      const pairs = node.pairs.map(([key, value]) => [compile(key), compile(value)] as const);
      return (scope) => {
        const dict = new Map<Py, Py>();
        spend(4);
        for (const [key, value] of pairs) setItem(dict, key(scope), value(scope));
        return dict;
      };
    }
    case 'attribute': {
      noteSaltCall(node, frame);
      const subject = compile(node.subject);
      return (scope) => getAttribute(subject(scope), node.name);
    }
    case 'item': {
      noteSaltCall(node, frame);
      const [subject, key] = [compile(node.subject), compile(node.key)];
      return (scope) => getItem(subject(scope), key(scope));
    }
    case 'slice': {
      const subject = compile(node.subject);
      const [start, stop, step] = [compile(node.start), compile(node.stop), compile(node.step)];
      return (scope) => slice(subject(scope), start(scope), stop(scope), step(scope));
    }
    case 'call': {
      const [subject, args] = [compile(node.subject), compileArguments(node.args, frame)];
      return (scope) => call(subject(scope), ...args(scope, []));
    }
    case 'filter':
    case 'test': {
      const [subject, apply] = [compile(node.subject), compileApplication(node.kind, node, frame)];
      return (scope) => apply(subject(scope), scope);
    }
    case 'not':
    case 'negative':
    case 'positive': {
      const [subject, operate] = [compile(node.subject), UNARY[node.kind]];
      return (scope) => operate(subject(scope));
    }
    case 'and':
    case 'or': {
      const [left, right, decisive] = [compile(node.left), compile(node.right), node.kind === 'or'];
      return (scope) => {
        const value = left(scope);
        return truthy(value) === decisive ? value : right(scope);
      };
    }
    case 'binary': {
      // Jinja drops the brackets of `(-2) ** x` when it writes Python, and so gets the sign wrong.
      if (node.operator === '**' && node.left.kind === 'negative' && node.right.kind !== 'constant') {
        return () => unsupported('a negated base with a computed exponent');
      }
      const [left, right, operate] = [compile(node.left), compile(node.right), OPERATORS[node.operator]];
      return (scope) => {
        spend(1);
        return operate(left(scope), right(scope));
      };
    }
    case 'compare': {
      const first = compile(node.first);
      const rest = node.rest.map(([operator, operand]) => [COMPARISONS[operator], compile(operand)] as const);
      return (scope) => {
        let left = first(scope);
        for (const [holds, operand] of rest) {
          const right = operand(scope);
          if (!holds(left, right)) return false;
          left = right;
        }
        return true;
      };
    }
    case 'conditional': {
      const [test, chosen] = [compile(node.test), compile(node.chosen)];
      const otherwise = node.otherwise ? compile(node.otherwise) : () => new Omitted();
      return (scope) => (truthy(test(scope)) ? chosen(scope) : otherwise(scope));
    }
  }
}

export function call(subject: Py, args: Py[], kwargs: Kwargs): Py {
  return subject instanceof PyObject
    ? subject.call(args, kwargs)
    : fail(`'${typeName(subject)}' object is not callable`);
}

/** The result adds to `args`, which may already hold the subject of a filter. */
export function compileArguments(node: Arguments, frame: Frame): (scope: Scope, args: Py[]) => [Py[], Kwargs] {
  const positional = node.positional.map((argument) => compileExpression(argument, frame));
  const named = node.named.map(([name, argument]) => [name, compileExpression(argument, frame)] as const);
  const spread = node.spread && compileExpression(node.spread, frame);
  const spreadNamed = node.spreadNamed && compileExpression(node.spreadNamed, frame);
  return (scope, args) => {
    for (const argument of positional) args.push(argument(scope));
    if (spread) for (const item of toList(spread(scope))) args.push(item);
    if (named.length === 0 && !spreadNamed) return [args, NO_KWARGS];
    const kwargs = new Map(named.map(([name, argument]) => [name, argument(scope)]));
    for (const [key, value] of spreadNamed ? asDict(spreadNamed(scope)) : []) {
      spend(1);
      const name = asText(key);
      kwargs.set(kwargs.has(name) ? fail(`multiple values for argument '${name}'`) : name, value);
    }
    return [args, kwargs];
  };
}

export function compileApplication(
  kind: 'filter' | 'test',
  { name, args, line }: Application,
  frame: Frame,
): (subject: Py, scope: Scope) => Py {
  const { file, lacking } = frame.unit;
  const evaluateArguments = compileArguments(args, frame);
  const native = kind === 'filter' ? filterOf(name) : testOf(name);
  if (!native) {
    lacking.push(new UnsupportedError(`the ${kind} '${name}' is not supported`, file, line));
    return () => null;
  }
  const isYamlLoader = kind === 'filter' && name === 'load_yaml';
  return (subject, scope) => {
    const { parseYaml } = scope.module.rendering.host;
    return invoke(isYamlLoader ? yamlLoader(parseYaml) : native, ...evaluateArguments(scope, [subject]));
  };
}

function memberName(node: Expression): string | undefined {
  if (node.kind === 'attribute') return node.name;
  return node.kind === 'item' && node.key.kind === 'constant' && typeof node.key.value === 'string'
    ? node.key.value
    : undefined;
}

/** Records `salt['mod.fun']`, `salt.mod.fun` and their mixtures. */
function noteSaltCall(node: Extract<Expression, { kind: 'attribute' | 'item' }>, frame: Frame): void {
  const { subject } = node;
  const indirect = subject.kind === 'attribute' || subject.kind === 'item';
  const root = indirect ? subject.subject : subject;
  if (root.kind !== 'name' || root.name !== 'salt') return;
  const name = indirect ? `${memberName(subject) ?? ''}.${memberName(node) ?? ''}` : (memberName(node) ?? '');
  if (/^[^.]+\.[^.]+$/.test(name)) frame.unit.saltCalls.push({ name, line: root.line });
}
