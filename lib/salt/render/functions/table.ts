/** Every `salt[...]` function that a template on the master may call. docs/pillar.md lists the same. */
import { type SaltFunction, TemplateFault } from '../../jinja/index.ts';
import type { Scope } from '../scope.ts';
import type { Functions } from './define.ts';
import { LOOKUPS } from './lookups.ts';
import { MATCHING } from './matching.ts';
import { MERGING } from './merging.ts';
import { REMOTE } from './remote.ts';
import { SECRETS } from './secrets.ts';

/** There is no log to write to, as a message may hold a secret. Debugging calls left in a tree do no harm. */
const LOGGING: Functions = Object.fromEntries(
  ['debug', 'info', 'warning', 'error'].map((level) => [`log.${level}`, () => true]),
);

const FUNCTIONS = new Map(Object.entries({ ...LOOKUPS, ...MERGING, ...MATCHING, ...SECRETS, ...REMOTE, ...LOGGING }));

export const FUNCTION_NAMES: readonly string[] = [...FUNCTIONS.keys()];

export function saltFunction(name: string, scope: Scope): SaltFunction | undefined {
  const implementation = FUNCTIONS.get(name);
  if (!implementation) return undefined;
  return (args, kwargs) => {
    try {
      return implementation(scope, args, kwargs);
    } catch (error) {
      throw error instanceof TemplateFault ? new TemplateFault(`${name}: ${error.message}`) : error;
    }
  };
}

/** Why a template may not call `name`, and what to do instead; nothing if it may. */
export function refusalOf(name: string): string | undefined {
  if (FUNCTIONS.has(name)) return undefined;
  const module = `${name.split('.')[0]}.`;
  const siblings = FUNCTION_NAMES.filter((known) => known.startsWith(module));
  const instead =
    siblings.length > 0
      ? `the master has ${siblings.join(', ')}`
      : 'the master runs no Python. Get the value from a lambda or http_json ext_pillar';
  return `salt['${name}'] is not supported: ${instead}`;
}
