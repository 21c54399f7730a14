import { define, type Native, type Natives, PyFunction, variadic } from '../python/callable.ts';
import { fillDict } from '../python/container-methods.ts';
import { fail, unsupported } from '../python/errors.ts';
import { Range } from '../python/iterables.ts';
import { asIndex, OrderedDict, type Py, type PyDict, PyObject, tuple } from '../python/objects.ts';
import { str } from '../python/text.ts';

/** The limit of Jinja's sandbox, in which Salt renders. */
const LONGEST_RANGE = 100_000;

export class Namespace extends PyObject {
  readonly type = 'Namespace';

  constructor(readonly members: PyDict) {
    super();
  }

  override repr(show: (item: Py) => string): string {
    return `<Namespace ${show(this.members)}>`;
  }

  override attribute(name: string): Py | undefined {
    return this.members.get(name);
  }
}

class Cycler extends PyObject {
  readonly type = 'Cycler';
  #position = 0;

  constructor(private readonly items: Py[]) {
    super();
    if (items.length === 0) fail('at least one item has to be provided');
  }

  override attribute(name: string): Py | undefined {
    if (name === 'current') return this.items[this.#position];
    if (name === 'items') return tuple(this.items);
    if (name === 'pos') return this.#position;
    if (name !== 'next' && name !== 'reset') return undefined;
    return new PyFunction(
      define('', () => {
        const current = this.items[this.#position] as Py;
        this.#position = name === 'next' ? (this.#position + 1) % this.items.length : 0;
        return name === 'next' ? current : null;
      }),
    );
  }
}

function range(first: Py, second?: Py, third: Py = 1): Py {
  const [start, stop, step] = [second === undefined ? 0 : first, second === undefined ? first : second, third];
  if ([start, stop, step].some((bound) => typeof bound === 'bigint')) unsupported('a range of such large integers');
  const result = new Range(asIndex(start), asIndex(stop), asIndex(step) || fail('the step of a range cannot be zero'));
  return result.length() > LONGEST_RANGE ? fail(`a range is longer than the limit of ${LONGEST_RANGE} items`) : result;
}

function joiner(separator: Py = ', '): Py {
  let calls = 0;
  return new PyFunction(define('', () => (calls++ === 0 ? '' : separator)));
}

const lacking =
  (name: string): Native =>
  () =>
    unsupported(`the function '${name}'`);

const FUNCTIONS: Natives = {
  cycler: variadic((items) => new Cycler(items)),
  dict: (args, kwargs) => fillDict(new Map(), args, kwargs),
  joiner: define('sep?', joiner),
  lipsum: lacking('lipsum'),
  namespace: (args, kwargs) => new Namespace(fillDict(new Map(), args, kwargs)),
  odict: (args, kwargs) => fillDict(new OrderedDict(), args, kwargs),
  raise: define('msg', (message) => fail(str(message))),
  range: define('start stop? step? /', range),
  show_full_context: lacking('show_full_context'),
};

export const GLOBALS: ReadonlyMap<string, Py> = new Map(
  Object.entries(FUNCTIONS).map(([name, native]) => [name, new PyFunction(native)]),
);
