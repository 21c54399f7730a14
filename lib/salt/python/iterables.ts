/** Python's containers that are not among Salt's values. */
import { contains, keysOf, toList } from './collections.ts';
import { equals } from './compare.ts';
import { hashOf, lookUp } from './dicts.ts';
import { unsupported } from './errors.ts';
import { joinText, spend } from './limits.ts';
import { isInt, OrderedDict, type Py, type PyDict, PyObject, tuple, unmarked } from './objects.ts';

/** Lazy, true even when empty, and spent after one pass. */
export class PyIterator extends PyObject {
  readonly #source: Iterator<Py>;

  constructor(
    source: Iterable<Py>,
    readonly type = 'generator',
  ) {
    super();
    spend(8);
    this.#source = source[Symbol.iterator]();
  }

  override repr(): string {
    return unsupported(`printing a ${this.type} (add |list)`);
  }

  /** Without `return`, so that leaving a loop early does not close the source. */
  override iterate(): Iterable<Py> {
    const next = (): IteratorResult<Py> => {
      spend(1);
      return this.#source.next();
    };
    return { [Symbol.iterator]: () => ({ next }) };
  }
}

export class Range extends PyObject {
  readonly type = 'range';

  constructor(
    private readonly start: number,
    private readonly stop: number,
    private readonly step: number,
  ) {
    super();
  }

  override repr(): string {
    return `range(${this.start}, ${this.stop}${this.step === 1 ? '' : `, ${this.step}`})`;
  }

  override length(): number {
    return Math.max(Math.ceil((this.stop - this.start) / this.step), 0);
  }

  override *iterate(): Iterable<Py> {
    for (let index = 0, count = this.length(); index < count; index++) yield this.start + index * this.step;
  }

  override equals(other: Py): boolean {
    return other instanceof Range && equals(toList(this), toList(other));
  }

  override attribute(name: string): Py | undefined {
    return name === 'start' || name === 'stop' || name === 'step' ? this[name] : undefined;
  }

  override item(key: Py): Py | undefined {
    if (!isInt(key)) return undefined;
    const index = Number(key) < 0 ? Number(key) + this.length() : Number(key);
    return index >= 0 && index < this.length() ? this.start + index * this.step : undefined;
  }
}

export class DictView extends PyObject {
  readonly type: string;

  constructor(
    private readonly dict: PyDict,
    readonly part: 'keys' | 'values' | 'items',
  ) {
    super();
    this.type = `${dict instanceof OrderedDict ? 'odict' : 'dict'}_${part}`;
  }

  override repr(show: (item: Py) => string): string {
    return `${this.type}(${show(toList(this))})`;
  }

  override length(): number {
    return this.dict.size;
  }

  override *iterate(): Iterable<Py> {
    for (const key of keysOf(this.dict)) {
      const value = this.dict.get(key) as Py;
      if (this.part === 'items') yield tuple([key, value]);
      else yield this.part === 'keys' ? key : value;
    }
  }

  override contains(item: Py): boolean | undefined {
    return this.part === 'keys' ? lookUp(this.dict, item) !== undefined : undefined;
  }

  override equals(other: Py): boolean {
    return this === other || sameMembers(this, other);
  }
}

export function isSetLike(value: Py): value is PySet | DictView {
  return value instanceof PySet || (value instanceof DictView && value.part !== 'values');
}

function sameMembers(a: Py, b: Py): boolean {
  return isSetLike(a) && isSetLike(b) && a.length() === b.length() && toList(a).every((item) => contains(b, item));
}

export class PySet extends PyObject {
  readonly type = 'set';
  readonly #hashes = new Set<string>();
  readonly #members: Py[];

  /** `combined` says that the members come of an operation on sets, which fills Python's table in another order. */
  constructor(items: readonly Py[], combined = false) {
    super();
    spend(8 + items.length);
    const members = items.filter((item) => this.#hashes.size < this.#hashes.add(hashOf(item)).size);
    if (members.length < 2 || members.some(hasRandomHash)) this.#members = members;
    else if (!combined && members.every(isNatural)) this.#members = inTableOrder(members);
    else unsupported('the order of a set of such values (apply |list first)');
  }

  override repr(show: (item: Py) => string): string {
    return this.#members.length === 0 ? 'set()' : `{${joinText(this.#members.map(show), ', ')}}`;
  }

  override length(): number {
    return this.#members.length;
  }

  override iterate(): Iterable<Py> {
    return this.#members;
  }

  override contains(item: Py): boolean {
    return this.#hashes.has(hashOf(item));
  }

  override equals(other: Py): boolean {
    return sameMembers(this, other);
  }
}

/** Python seeds the hash of text anew in each process, so any order of such a set is one that Salt could give. */
function hasRandomHash(value: Py): boolean {
  return typeof unmarked(value) === 'string' || (Array.isArray(value) && value.some(hasRandomHash));
}

function isNatural(value: Py): value is number {
  return typeof value === 'number' && value >= 0;
}

/** The order of a set of integers is the same in every run of CPython: that of its open-addressed table. */
function inTableOrder(members: number[]): number[] {
  let table: (number | undefined)[] = new Array(8);

  function insert(member: number): void {
    let perturbation = member;
    for (let slot = member % table.length; ; slot = (slot * 5 + 1 + perturbation) % table.length) {
      const last = slot + 9 < table.length ? slot + 9 : slot;
      for (let probe = slot; probe <= last; probe++) {
        if (table[probe] !== undefined) continue;
        table[probe] = member;
        return;
      }
      spend(1);
      perturbation = Math.floor(perturbation / 32);
    }
  }

  const filled = (): number[] => table.filter((member) => member !== undefined);
  members.forEach((member, index) => {
    insert(member);
    const used = index + 1;
    if (used * 5 < (table.length - 1) * 3) return;
    const old = filled();
    table = new Array(2 ** (used * (used > 50_000 ? 2 : 4)).toString(2).length);
    old.forEach(insert);
  });
  return filled();
}
