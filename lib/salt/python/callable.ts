import { fail } from './errors.ts';
import { checkCharacters, spend, spendOnText } from './limits.ts';
import { type Kwargs, type Py, PyObject, unmarked } from './objects.ts';

/** A function written here and called from a template. A method or a filter gets its subject as the first argument. */
export type Native = (args: Py[], kwargs: Kwargs) => Py;

export type Natives = Readonly<Record<string, Native>>;

export const NO_KWARGS: Kwargs = new Map();

export class PyFunction extends PyObject {
  readonly type = 'function';

  constructor(private readonly native: Native) {
    super();
  }

  override call(args: Py[], kwargs: Kwargs): Py {
    return invoke(this.native, args, kwargs);
  }
}

/** Calls a function and pays for the text that goes in and comes out, so that each function need not. */
export function invoke(native: Native, args: Py[], kwargs: Kwargs): Py {
  spend(1);
  for (const arg of args) spendOnText(textLength(arg));
  const result = native(args, kwargs);
  checkCharacters(textLength(result));
  spendOnText(textLength(result));
  return result;
}

function textLength(value: Py): number {
  const text = unmarked(value);
  return typeof text === 'string' || text instanceof Uint8Array ? text.length : 0;
}

/**
 * Gives `body` a Python signature, such as `'text width? first?'`. A parameter with `?` is optional, and is left
 * undefined for the body's own default. As in Python, a signature that ends in `/` takes no keywords,
 * and the parameters after a `*` take nothing else.
 */
export function define(signature: string, body: (...args: Py[]) => Py): Native {
  const parameters = signature.split(' ').filter((word) => /\w/.test(word));
  const names = parameters.map((word) => word.replace('?', ''));
  const required = parameters.filter((word) => !word.endsWith('?')).length;
  const positional = signature.includes('*') ? signature.split(' ').indexOf('*') : names.length;
  return (args, kwargs) => {
    if (args.length > positional) fail(`too many arguments for (${names.join(', ')})`);
    const bound = kwargs.size === 0 ? args : [...args];
    for (const [name, value] of kwargs) {
      const index = signature.endsWith('/') ? -1 : names.indexOf(name);
      if (index < 0) fail(`unexpected keyword argument '${name}'`);
      if (index < args.length) fail(`multiple values for argument '${name}'`);
      bound[index] = value;
    }
    for (let index = 0; index < required; index++) {
      if (bound[index] === undefined) fail(`missing argument '${names[index]}'`);
    }
    return body(...bound);
  };
}

export function variadic(body: (args: Py[]) => Py): Native {
  return (args, kwargs) => {
    for (const name of kwargs.keys()) fail(`unexpected keyword argument '${name}'`);
    return body(args);
  };
}

/** Looks a user's word up in a table, and never in the table's prototype. */
export function entry<T>(table: Readonly<Record<string, T>>, name: string): T | undefined {
  return Object.hasOwn(table, name) ? table[name] : undefined;
}
