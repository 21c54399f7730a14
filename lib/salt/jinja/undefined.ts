import { dot, subscript } from '../python/attributes.ts';
import { fail } from '../python/errors.ts';
import { type Py, PyObject, typeName } from '../python/objects.ts';
import { repr } from '../python/text.ts';

/** Jinja's StrictUndefined. It can be stored, passed on and tested; any other use is an error. */
export class Undefined extends PyObject {
  readonly type = 'undefined value';

  constructor(private readonly reason: () => string) {
    super();
  }

  override assertDefined(): never {
    return fail(this.reason());
  }

  override repr(): string {
    return 'Undefined';
  }

  override str(): string {
    return this.assertDefined();
  }

  override length(): number {
    return this.assertDefined();
  }

  override iterate(): Iterable<Py> {
    return this.assertDefined();
  }

  override equals(_other: Py): boolean {
    return this.assertDefined();
  }

  override attribute(): never {
    return this.assertDefined();
  }

  override item(): never {
    return this.assertDefined();
  }

  override call(): never {
    return this.assertDefined();
  }
}

/** What `a if b` gives when `b` is false. Even in Salt it is lenient: empty, false and printable. */
export class Omitted extends Undefined {
  constructor() {
    super(() => "an inline 'if' was false and has no 'else'");
  }

  override str(): string {
    return '';
  }

  override length(): number {
    return 0;
  }

  override iterate(): Iterable<Py> {
    return [];
  }

  override equals(other: Py): boolean {
    if (other instanceof Undefined && !(other instanceof Omitted)) other.assertDefined();
    return other instanceof Omitted;
  }
}

export function undefinedName(name: string): Undefined {
  return new Undefined(() => `'${name}' is undefined`);
}

export function orUndefined(found: Py | undefined, owner: Py, key: Py): Py {
  if (found !== undefined) return found;
  const what = typeof key === 'string' ? 'attribute' : 'element';
  return new Undefined(() => `'${typeName(owner)} object' has no ${what} ${repr(key).slice(0, 100)}`);
}

export function getAttribute(owner: Py, name: string): Py {
  return orUndefined(dot(owner, name), owner, name);
}

export function getItem(owner: Py, key: Py): Py {
  return orUndefined(subscript(owner, key), owner, key);
}
