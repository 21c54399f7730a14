import { PyFunction } from '../python/callable.ts';
import { setItem } from '../python/dicts.ts';
import { fail, unsupported } from '../python/errors.ts';
import { checkTime } from '../python/limits.ts';
import { asText, type Py, type PyDict, PyObject } from '../python/objects.ts';
import type { Host } from './runtime.ts';
import { toArgument } from './values.ts';

/** The `salt` variable, or with a prefix one of its modules. */
export class SaltFunctions extends PyObject {
  readonly type = 'Salt module';

  constructor(
    private readonly host: Host,
    private readonly prefix = '',
  ) {
    super();
  }

  /** A function that Saltern lacks may well be in Salt, so even asking for it is refused. */
  function(name: string): PyFunction {
    const run = this.host.salt(name) ?? unsupported(`salt['${name}']`);
    return new PyFunction((args, kwargs) => {
      checkTime();
      return run(args.map(toArgument), new Map([...kwargs].map(([key, value]) => [key, toArgument(value)])));
    });
  }

  override attribute(name: string): Py {
    const path = this.prefix + name;
    return path.includes('.') ? this.function(path) : new SaltFunctions(this.host, `${name}.`);
  }

  override contains(name: Py): boolean {
    return this.function(this.prefix + asText(name)).truthy();
  }

  override iterate(): never {
    return unsupported("listing the functions of 'salt'");
  }
}

/** Salt's `ifelse(target, value, ..., default)`, which is another way to write `match.filter_by`. */
export function ifelse(salt: SaltFunctions): PyFunction {
  return new PyFunction((args, kwargs) => {
    if (args.length % 2 === 0) fail('ifelse needs an odd number of arguments');
    if (args.length === 1) return args[0] as Py;
    const lookup: PyDict = new Map();
    for (let index = 0; index < args.length - 1; index += 2) {
      const target = args[index] as Py;
      if (target !== false) setItem(lookup, target === true ? '*' : target, args[index + 1] as Py);
    }
    const fallback = 'SALT_IFELSE_FUNCTION_DEFAULT';
    lookup.set(fallback, args.at(-1) as Py);
    return salt.function('match.filter_by').call([lookup], new Map(kwargs).set('default', fallback));
  });
}
