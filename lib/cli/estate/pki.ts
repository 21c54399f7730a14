/** Where a stock master keeps its keys and its cache. */
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { KeyState } from '../../master/keys/change.ts';
import { type Dict, textOf } from '../../salt/value.ts';
import { Findings } from './findings.ts';
import { isFolder } from './listing.ts';
import { MasterFile } from './master-file.ts';
import { EstatePaths, type PathMap } from './paths.ts';

/** In the order of import: an id's own key before those that were denied. */
export const KEY_FOLDERS: Readonly<Record<KeyState, string>> = {
  rejected: 'minions_rejected',
  accepted: 'minions',
  pending: 'minions_pre',
  denied: 'minions_denied',
};

export const SIGNATURE_FILE = 'master_pubkey_signature';

export interface StockMaster {
  /** The folder that holds `master.pem`. */
  readonly pki?: string;
  readonly cache?: string;
  readonly options: Dict;
}

/** `dir` is a master's `pki_dir`, its config folder, or a copy of its file system. */
export async function findStockMaster(dir: string, map?: PathMap): Promise<StockMaster> {
  const root = resolve(dir);
  const configDir = [join(root, 'etc/salt'), root].find(isFolder) ?? root;
  const paths = new EstatePaths(configDir, map);
  const { options } = await MasterFile.read(paths, new Findings());
  const rootDir = textOf(options.get('root_dir')) ?? '/';
  // A copy has to be found before the place that its config names, which may belong to another master on this machine.
  const places = (key: string, usual: string, below: readonly string[]): string[] => {
    const written = textOf(options.get(key)) ?? usual;
    const named = options.size > 0 ? [join(rootDir, written), written].map((path) => paths.resolve(path)) : [];
    return [join(root, written), ...below.map((path) => join(root, path)), ...named];
  };
  const pki = places('pki_dir', '/etc/salt/pki/master', ['.', 'pki/master', 'master', 'pki']).find((place) =>
    existsSync(join(place, 'master.pem')),
  );
  const besidePki = pki?.endsWith('/etc/salt/pki/master') ? [join(pki, '../../../../var/cache/salt/master')] : [];
  const cache = [...besidePki, ...places('cachedir', '/var/cache/salt/master', ['cache/master', 'cache'])].find(
    (place) => ['minions', 'grains', 'mine'].some((bank) => isFolder(join(place, bank))),
  );
  return { pki, cache, options };
}
