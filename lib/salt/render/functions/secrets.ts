/** Vault, by its own functions or through an `sdb://` profile. */
import { TemplateFault } from '../../jinja/index.ts';
import { dictOf, isDict, type Value } from '../../value.ts';
import type { Scope, VaultFunction } from '../scope.ts';
import { dataOf, define, type Functions, fetched, type Implementation, REQUIRED, sourceOf } from './define.ts';

const vault =
  (name: VaultFunction): Implementation =>
  (scope, args, kwargs) => {
    const call = sourceOf(scope, 'vault');
    return fetched(scope, [name, args, kwargs], () => call(name, args, kwargs, dataOf(scope, 'pillar')));
  };

export const SECRETS: Functions = {
  'vault.read_secret': vault('vault.read_secret'),
  'vault.list_secrets': vault('vault.list_secrets'),
  'sdb.get': define({ uri: REQUIRED, strict: false }, ({ uri }, scope) => resolveSdb(uri, scope)),
};

/** Anything but an `sdb://` URI is itself. */
export function resolveSdb(value: Value, scope: Scope): Value {
  const [, profile, path] = (typeof value === 'string' && /^sdb:\/\/([^/]+)\/(.+)$/s.exec(value)) || [];
  if (!profile || !path) return value;
  if (dictOf(dataOf(scope, 'opts').get(profile)).get('driver') !== 'vault') {
    throw new TemplateFault(
      `the sdb profile '${profile}' is not in the master config with the one supported driver, vault`,
    );
  }
  const read = (secret: string): Value => vault('sdb.get')(scope, [secret], new Map());
  // The last step is a key of a secret, or else the whole path names a secret.
  const split = path.includes('?') ? path.lastIndexOf('?') : path.lastIndexOf('/');
  const secret = split > 0 ? read(path.slice(0, split)) : null;
  return isDict(secret) ? (secret.get(path.slice(split + 1)) ?? null) : read(path.replace('?', '/'));
}
