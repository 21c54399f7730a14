/** Template inheritance: `block`, `super()` and `self.name()`. */
import { define, PyFunction } from '../python/callable.ts';
import { fail } from '../python/errors.ts';
import { type Py, PyObject } from '../python/objects.ts';
import { Frame } from './frame.ts';
import { type Execute, Module, nestedCall, Output, Scope } from './runtime.ts';
import type { StatementOf } from './syntax.ts';
import { Undefined } from './undefined.ts';

function runBlock(module: Module, name: string, level: number, output: Output): void {
  const versions = module.blocks.get(name) ?? [];
  const scope = new Scope(module);
  const missing = new Undefined(() => `there is no parent block called '${name}'`);
  scope.variables.set('super', level + 1 < versions.length ? blockFunction(module, name, level + 1) : missing);
  scope.variables.set('self', new Blocks(module));
  nestedCall(() => versions[level]?.(scope, output));
}

function blockFunction(module: Module, name: string, level: number): Py {
  return new PyFunction(
    define('', () => {
      const output = new Output();
      runBlock(module, name, level, output);
      return output.text;
    }),
  );
}

/** The `self` variable. */
export class Blocks extends PyObject {
  readonly type = 'template reference';

  constructor(private readonly module: Module) {
    super();
  }

  override attribute(name: string): Py | undefined {
    return this.module.blocks.has(name) ? blockFunction(this.module, name, 0) : undefined;
  }
}

export function compileBlock({ name, scoped, required, body }: StatementOf<'block'>, frame: Frame): Execute {
  const block = new Frame(frame.unit, 'block').body(body);
  if (frame.unit.blocks.has(name)) fail(`block '${name}' is defined twice`);
  frame.unit.blocks.set(name, block);
  if (scoped) frame.read('loop');
  return (scope, output) => {
    let { module } = scope;
    if (frame.kind === 'file' && module.parent) return;
    if (required && module.blocks.get(name)?.length === 1) fail(`required block '${name}' not found`);
    if (scoped) {
      module = new Module(module.rendering, scope.snapshot());
      module.blocks = scope.module.blocks;
    }
    runBlock(module, name, 0, output);
  };
}
