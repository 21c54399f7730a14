import { existsSync } from 'node:fs';
import { chown, mkdir, readdir, rename, stat, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import type { KeyState } from '../../master/keys/change.ts';
import { fingerprint, parsePublicKey } from '../../salt/wire/rsa.ts';
import type { Client } from '../client.ts';
import { FailedError } from '../errors.ts';
import { findStockMaster, KEY_FOLDERS, SIGNATURE_FILE } from './pki.ts';
import { readMasterKey } from './stock-master.ts';
import { readText } from './text.ts';

export type Exported = {
  readonly dir: string;
  readonly fingerprint: string;
  readonly keys: Record<KeyState, number>;
  /** The files that held keys which Saltern no longer has in that state, at their new place. */
  readonly superseded: string[];
};

/** Writes a stock master's `pki_dir`, or brings the one that was imported up to date. It deletes no key. */
export async function exportMaster(client: Client, target: string): Promise<Exported> {
  const exported = await client.call('export/keys', {}, { repeatable: true });
  const stock = await findStockMaster(target);
  const dir = stock.pki ?? resolve(target);
  if (stock.pki && (await readMasterKey(dir, stock.options)).privateKey !== exported.privateKey) {
    throw new FailedError(`${dir} holds the key of another master, so nothing was written`, 'Export to a new folder.');
  }
  await mkdir(dir, { recursive: true, mode: 0o700 });
  const owner = await stat(dir);
  // Root often does the export for a master that runs as `salt`.
  const own = async (path: string): Promise<void> =>
    process.getuid?.() === 0 ? chown(path, owner.uid, owner.gid) : undefined;
  const create = async (path: string, text: string, mode: number): Promise<void> => {
    if (existsSync(path)) return;
    await writeFile(path, text, { mode, flag: 'wx' });
    await own(path);
  };

  await create(join(dir, 'master.pem'), exported.privateKey, 0o400);
  await create(join(dir, 'master.pub'), exported.publicKey, 0o644);
  if (exported.signature) await create(join(dir, SIGNATURE_FILE), `${exported.signature}\n`, 0o644);

  const keys = { accepted: 0, pending: 0, rejected: 0, denied: 0 };
  const superseded: string[] = [];
  const attic = join(dir, `superseded-${new Date().toISOString().replace(/\D/g, '')}`);
  for (const [state, name] of Object.entries(KEY_FOLDERS) as [KeyState, string][]) {
    const folder = join(dir, name);
    if (await mkdir(folder, { recursive: true, mode: 0o700 })) await own(folder);
    const wanted = new Map(exported.keys.filter((key) => key.state === state).map(({ id, pem }) => [id, pem]));
    for (const id of (await readdir(folder)).filter((file) => !file.startsWith('.'))) {
      const present = parsePublicKey(await readText(join(folder, id)).catch(() => ''));
      if (present && present.pem === wanted.get(id)) continue;
      const place = join(attic, name, id);
      await mkdir(dirname(place), { recursive: true, mode: 0o700 });
      await rename(join(folder, id), place);
      superseded.push(place);
    }
    for (const [id, pem] of wanted) await create(join(folder, id), pem, 0o644);
    keys[state] = wanted.size;
  }
  return { dir, fingerprint: fingerprint(exported.publicKey), keys, superseded };
}
