/** A config's credentials live in one secret, each under a name made from its value, so a name never changes meaning. */
import type { Credential } from '../config/config.ts';
import { Refusal } from '../errors.ts';
import { type Master, perMaster } from '../master.ts';
import type { Entry } from './history.ts';

/** Secrets Manager's limit. */
const SECRET_BYTES = 65_536;

/** A rollback needs its credentials, so those of this many changes are kept, as far as they fit. */
export const KEPT_CHANGES = 20;

const known = perMaster(() => ({ secret: {} as Record<string, string> }));

export async function readCredential(master: Master, name: Credential): Promise<string> {
  const cache = known(master);
  if (!Object.hasOwn(cache.secret, name)) cache.secret = await master.secrets.read('credentials');
  if (!Object.hasOwn(cache.secret, name)) {
    throw new Error('a credential of this release is missing from Secrets Manager; push again to restore it');
  }
  return cache.secret[name] as string;
}

export async function hasCredentials(master: Master, names: readonly Credential[]): Promise<boolean> {
  const secret = names.length > 0 ? await master.secrets.read('credentials') : {};
  return names.every((name) => Object.hasOwn(secret, name));
}

/** Adds a new release's credentials, and drops those that no recent release needs. `history` has the newest first. */
export async function storeCredentials(
  master: Master,
  added: Readonly<Record<Credential, string>>,
  history: readonly Entry[],
): Promise<void> {
  const stored = await master.secrets.read('credentials');
  // The release in force keeps its credentials whatever happens, since this push may yet fail.
  for (let kept = history.length; kept >= Math.min(1, history.length); kept--) {
    const needed = new Set(history.slice(0, kept).flatMap((entry) => entry.credentials));
    const secret = { ...Object.fromEntries(Object.entries(stored).filter(([name]) => needed.has(name))), ...added };
    if (Buffer.byteLength(JSON.stringify(secret)) > SECRET_BYTES) continue;
    const same = Object.keys(secret).sort().join() === Object.keys(stored).sort().join();
    return same ? undefined : master.secrets.write('credentials', secret);
  }
  throw new Refusal('the credentials and gpg keys, with those now in force, exceed the 64 KB that a secret holds', 413);
}
