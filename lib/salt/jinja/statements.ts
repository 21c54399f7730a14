import { truthy } from '../python/compare.ts';
import { fail } from '../python/errors.ts';
import { spend } from '../python/limits.ts';
import { asText, type Py } from '../python/objects.ts';
import { compileTarget } from './assignment.ts';
import { compileBlock } from './blocks.ts';
import { located } from './errors.ts';
import { compileApplication, compileExpression } from './expressions.ts';
import type { Frame } from './frame.ts';
import { compileExtends, compileFrom, compileImport, compileInclude } from './imports.ts';
import { compileFor } from './loops.ts';
import { compileCallBlock, compileMacro } from './macros.ts';
import { compilePrint } from './printing.ts';
import { type Execute, Output, type Scope } from './runtime.ts';
import { hasLiteralArguments, type Statement, type StatementOf } from './syntax.ts';

export function compileStatements(nodes: readonly Statement[], frame: Frame): Execute {
  const { file } = frame.unit;
  const steps = nodes.map((node) => {
    try {
      return compileStatement(node, frame);
    } catch (error) {
      throw located(error, file, node.line);
    }
  });
  return (scope, output) => {
    let index = 0;
    try {
      for (; index < steps.length; index++) {
        spend(1);
        const signal = (steps[index] as Execute)(scope, output);
        if (signal) return signal;
      }
      return undefined;
    } catch (error) {
      throw located(error, file, (nodes[index] as Statement).line);
    }
  };
}

function compileStatement(node: Statement, frame: Frame): Execute {
  switch (node.kind) {
    case 'text':
      return compileWrite(() => node.text, frame);
    case 'print':
      return compileWrite(compilePrint(node.value, frame), frame);
    case 'do': {
      const value = compileExpression(node.value, frame);
      return (scope) => void value(scope);
    }
    case 'if':
      return frame.branch(() => compileIf(node, frame));
    case 'for':
      return compileFor(node, frame);
    case 'break':
    case 'continue':
      return frame.inLoop ? () => node.kind : fail(`'${node.kind}' outside a loop`);
    case 'set': {
      const [value, assign] = [compileExpression(node.value, frame), compileTarget(node.target, frame, 'variable')];
      return (scope) => void assign(scope, value(scope));
    }
    case 'capture':
      return compileCapture(node, frame.inner('capture'), compileTarget(node.target, frame, 'variable'));
    case 'filter':
      return compileCapture(node, frame.inner('plain'), (scope, value, output) =>
        output.write(node.filters.every(hasLiteralArguments) ? asText(value) : scope.printed(asText(value))),
      );
    case 'with':
      return compileWith(node, frame);
    case 'profile': {
      const [label, body] = [compileExpression(node.label, frame), compileStatements(node.body, frame)];
      return (scope, output) => {
        label(scope);
        return body(scope, output);
      };
    }
    case 'macro': {
      const [macro, assign] = [compileMacro(node.name, node, frame), compileTarget(node.name, frame, 'variable')];
      return (scope) => void assign(scope, macro(scope));
    }
    case 'call':
      return compileCallBlock(node, frame);
    case 'include':
      return compileInclude(node, frame);
    case 'import':
      return compileImport(node, frame);
    case 'from':
      return compileFrom(node, frame);
    case 'extends':
      return compileExtends(node, frame);
    case 'block':
      return compileBlock(node, frame);
  }
}

function compileWrite(text: (scope: Scope) => string, { writesToFile }: Frame): Execute {
  return (scope, output) => {
    if (!(writesToFile && scope.module.parent)) output.write(text(scope));
  };
}

function compileIf(node: StatementOf<'if'>, frame: Frame): Execute {
  const branches = node.branches.map(({ test, body, line }) => {
    const evaluate = compileExpression(test, frame);
    const holds = (scope: Scope): boolean => {
      try {
        return truthy(evaluate(scope));
      } catch (error) {
        throw located(error, frame.unit.file, line);
      }
    };
    return { holds, body: compileStatements(body, frame) };
  });
  const otherwise = compileStatements(node.otherwise, frame);
  return (scope, output) => (branches.find(({ holds }) => holds(scope))?.body ?? otherwise)(scope, output);
}

function compileCapture(
  node: StatementOf<'capture' | 'filter'>,
  inner: Frame,
  use: (scope: Scope, value: Py, output: Output) => void,
): Execute {
  const body = inner.body(node.body);
  const filters = node.filters.map((filter) => compileApplication('filter', filter, inner));
  return (scope, output) => {
    const [inside, captured] = [scope.inner(), new Output()];
    const signal = body(inside, captured);
    if (signal) return signal;
    const value = filters.reduce((subject: Py, apply) => apply(subject, inside), captured.text);
    return void use(scope, value, output);
  };
}

function compileWith(node: StatementOf<'with'>, frame: Frame): Execute {
  const inner = frame.inner('plain');
  const bindings = node.bindings.map(
    ([target, value]) => [compileTarget(target, inner, 'parameter'), compileExpression(value, frame)] as const,
  );
  const body = inner.body(node.body);
  return (scope, output) => {
    const inside = scope.inner();
    for (const [assign, value] of bindings) assign(inside, value(scope));
    return body(inside, output);
  };
}
