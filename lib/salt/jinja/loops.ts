import { define, PyFunction, variadic } from '../python/callable.ts';
import { collect, iterate, lengthOf, toList } from '../python/collections.ts';
import { equals, truthy } from '../python/compare.ts';
import { fail, unsupported } from '../python/errors.ts';
import { PyIterator } from '../python/iterables.ts';
import { spend } from '../python/limits.ts';
import { type Kwargs, type Py, PyObject, tuple } from '../python/objects.ts';
import { compileTarget } from './assignment.ts';
import { compileExpression } from './expressions.ts';
import type { Frame } from './frame.ts';
import { type Execute, nestedCall, Output, type Scope } from './runtime.ts';
import type { StatementOf } from './syntax.ts';
import { Undefined } from './undefined.ts';

/** The `loop` variable. It reads ahead only when asked, since a body may change the list or what the filter tests. */
class Loop extends PyObject {
  readonly type = 'loop';
  #source: Iterator<Py>;
  #index = -1;
  #length: number | undefined;
  #previous: Py | undefined;
  #current: Py | undefined;
  #ahead: Py | undefined;
  #lastSeen: Py[] | undefined;

  constructor(
    private readonly items: Py,
    private readonly depth: number,
    private readonly recurse: ((items: Py) => string) | undefined,
  ) {
    super();
    this.#source = iterate(items)[Symbol.iterator]();
  }

  advance(): Py | undefined {
    this.#previous = this.#current;
    this.#current = this.#peek();
    this.#ahead = undefined;
    this.#index++;
    return this.#current;
  }

  #peek(): Py | undefined {
    if (this.#ahead === undefined) this.#ahead = this.#source.next().value;
    return this.#ahead;
  }

  override length(): number {
    this.#length ??= lengthOf(this.items);
    if (this.#length === undefined) {
      const rest = collect({ [Symbol.iterator]: () => this.#source });
      this.#source = rest.values();
      this.#length = this.#index + 1 + rest.length + (this.#ahead === undefined ? 0 : 1);
    }
    return this.#length;
  }

  override iterate(): never {
    return unsupported("iterating over 'loop'");
  }

  override attribute(name: string): Py | undefined {
    const neighbour = (item: Py | undefined): Py =>
      item === undefined ? new Undefined(() => `there is no ${name}`) : item;
    switch (name) {
      case 'index':
        return this.#index + 1;
      case 'index0':
        return this.#index;
      case 'first':
        return this.#index === 0;
      case 'last':
        return this.#peek() === undefined;
      case 'length':
        return this.length();
      case 'revindex':
        return this.length() - this.#index;
      case 'revindex0':
        return this.length() - this.#index - 1;
      case 'depth':
        return this.depth + 1;
      case 'depth0':
        return this.depth;
      case 'previtem':
        return neighbour(this.#previous);
      case 'nextitem':
        return neighbour(this.#peek());
      case 'cycle':
        return new PyFunction(variadic((values) => this.#cycle(values)));
      case 'changed':
        return new PyFunction(variadic((values) => this.#changed(values)));
      default:
        return undefined;
    }
  }

  #cycle(values: Py[]): Py {
    return values.length === 0 ? fail('no items for cycling given') : (values[this.#index % values.length] as Py);
  }

  #changed(values: Py[]): boolean {
    const changed = !this.#lastSeen || !equals(this.#lastSeen, values);
    this.#lastSeen = values;
    return changed;
  }

  override call(args: Py[], kwargs: Kwargs): Py {
    return define('iterable', this.recurse ?? fail("the loop must be marked 'recursive' to be called"))(args, kwargs);
  }
}

export function compileFor(node: StatementOf<'for'>, frame: Frame): Execute {
  const items = compileExpression(node.items, frame);
  const select = compileSelection(node, frame);
  const outer = node.recursive ? frame.inner('function') : frame;
  const inner = outer.inner('loop');
  const assign = compileTarget(node.target, inner, 'parameter');
  const body = inner.body(node.body);
  const otherwise = node.otherwise.length > 0 ? outer.inner('plain').body(node.otherwise) : undefined;
  const providesLoop = node.recursive || inner.reads.has('loop');

  function run(scope: Scope, output: Output, source: Py, depth: number): ReturnType<Execute> {
    const recurse = (children: Py): string => {
      const captured = new Output();
      nestedCall(() => run(scope, captured, children, depth + 1));
      return captured.text;
    };
    const loop = new Loop(select(scope, source), depth, node.recursive ? recurse : undefined);
    // Jinja runs `else` unless some round reached the end of the body.
    let completed = false;
    for (let item = loop.advance(); item !== undefined; item = loop.advance()) {
      const round = scope.inner();
      assign(round, item);
      if (providesLoop) round.variables.set('loop', loop);
      const signal = body(round, output);
      if (signal === 'break') break;
      completed ||= signal === undefined;
    }
    return completed ? undefined : otherwise?.(scope.inner(), output);
  }

  return (scope, output) => run(scope, output, items(scope), 0);
}

/** The `if` of a loop. */
function compileSelection(node: StatementOf<'for'>, frame: Frame): (scope: Scope, items: Py) => Py {
  if (!node.test) return (_, items) => items;
  const inner = frame.inner('plain');
  const assign = compileTarget(node.target, inner, 'parameter');
  const test = compileExpression(node.test, inner);

  function* selected(scope: Scope, items: Py): Generator<Py> {
    for (const item of iterate(items)) {
      spend(1);
      assign(scope, item);
      if (truthy(test(scope))) yield Array.isArray(node.target) ? tuple(toList(item)) : item;
    }
  }

  return (scope, items) => new PyIterator(selected(scope.inner(), items));
}
