import { isDeepStrictEqual } from 'node:util';
import { fnmatch } from '../../salt/targeting/glob.ts';
import { PILLAR_KEYS } from '../pillar/config.ts';
import { closest } from './fields.ts';
import { IGNORED, REFUSED, SALT_DEFAULTS } from './salt-keys.ts';
import { estateKeys, masterKeys, salternKeys } from './schema.ts';
import { stateKeys } from './state-options.ts';

export const SUPPORTED_KEYS: ReadonlySet<string> = new Set([
  ...[masterKeys, stateKeys, estateKeys].flatMap((schema) => Object.keys(schema.shape)),
  ...PILLAR_KEYS,
  'vault',
  'saltern',
]);

export const SALTERN_KEYS: readonly string[] = [
  ...Object.keys(salternKeys.shape),
  'http_hosts',
  'pillar_wait',
  'vault',
  'consul',
];

export type KeyKind =
  | { readonly kind: 'supported' }
  | { readonly kind: 'ignored'; readonly why: string }
  | { readonly kind: 'refused'; readonly instead: string }
  /** Salt lets a config hold keys of the user's own, for templates to read. */
  | { readonly kind: 'own'; readonly resembles?: string };

/** What Saltern does with a top-level key that has this plain value. */
export function sortKey(key: string, value: unknown): KeyKind {
  if (SUPPORTED_KEYS.has(key)) return { kind: 'supported' };
  const refused = REFUSED.find(({ keys }) => keys.some((pattern) => fnmatch(key, pattern)));
  if (refused) {
    if (isSaltDefault(key, value)) return { kind: 'ignored', why: "it has Salt's default, which changes nothing" };
    return { kind: 'refused', instead: refused.instead };
  }
  const ignored = IGNORED.find(({ keys }) => keys.some((pattern) => fnmatch(key, pattern)));
  if (ignored) return { kind: 'ignored', why: ignored.why };
  return { kind: 'own', resembles: closest(key, SUPPORTED_KEYS) };
}

function isSaltDefault(key: string, value: unknown): boolean {
  if (value === null) return true;
  if (Object.hasOwn(SALT_DEFAULTS, key)) return isDeepStrictEqual(value, SALT_DEFAULTS[key]);
  return typeof value === 'object' ? Object.keys(value).length === 0 : !value;
}
