import { isNamedTuple } from '../python/attributes.ts';
import { fail, unsupported } from '../python/errors.ts';
import { deeper, joinText } from '../python/limits.ts';
import { type Py, unmarked } from '../python/objects.ts';
import { repr, sequenceText, str } from '../python/text.ts';
import { compileExpression } from './expressions.ts';
import { doubleQuoted } from './filters/serialising.ts';
import type { Frame } from './frame.ts';
import { Macro } from './macros.ts';
import type { Evaluate, Origin, Scope } from './runtime.ts';
import { type Expression, hasLiteralArguments } from './syntax.ts';
import { isValue } from './values.ts';

/** Salt prints a dict its own way: any dict as a plain one, and a value with a line break in YAML's double quotes. */
function printed(value: Py, depth: number, scalar: (value: Py) => string): string {
  if (Array.isArray(value)) {
    if (isNamedTuple(value)) fail('Salt cannot print a group of groupby; print its grouper or its list');
    return sequenceText(value, (item) => printed(item, deeper(depth), repr));
  }
  if (!(value instanceof Map)) return scalar(value);
  const members = [...value].map(([key, item]) => {
    const text = unmarked(item);
    if (typeof text !== 'string') return `${repr(key)}: ${printed(item, deeper(depth), scalar)}`;
    if (!/[\n\r\t]/.test(text)) return `${repr(key)}: ${repr(item, deeper(depth))}`;
    return `${repr(key)}: ${text === item ? doubleQuoted(text, true) : unsupported('printing Markup with a line break inside a dict')}`;
  });
  return `{${joinText(members, ', ')}}`;
}

const SERIALISERS = /^(json|tojson|yaml|yaml_encode|yaml_dquote|yaml_squote)$/;

function isSerialised(node: Expression): boolean {
  if (node.kind !== 'filter') return false;
  return SERIALISERS.test(node.name) || (/^(indent|trim|safe)$/.test(node.name) && isSerialised(node.subject));
}

/** The callee, if it can be evaluated a second time without effect: a name, or a path of attributes from one. */
function compileCallee(node: Expression, frame: Frame): Evaluate | undefined {
  const isPath = (part: Expression): boolean =>
    part.kind === 'name' || (part.kind === 'attribute' && isPath(part.subject));
  if (node.kind === 'filter' && /^(indent|trim|safe)$/.test(node.name) && hasLiteralArguments(node)) {
    return compileCallee(node.subject, frame);
  }
  return node.kind === 'call' && isPath(node.subject) ? compileExpression(node.subject, frame) : undefined;
}

export function compilePrint(node: Expression, frame: Frame): (scope: Scope) => string {
  const evaluate = compileExpression(node, frame);
  const noted = frame.unit.saltCalls.length;
  const callee = compileCallee(node, frame);
  frame.unit.saltCalls.length = noted;
  const origin: Origin = isSerialised(node) ? 'serialised' : 'value';
  return (scope) => {
    const { print } = scope.module.rendering.host;
    const rendered = print && callee?.(scope) instanceof Macro;
    const value = evaluate(scope);
    const text = typeof value === 'string' ? value : printed(value, 0, str);
    return print ? print(text, isValue(value) ? value : text, rendered ? 'rendered' : origin) : text;
  };
}
