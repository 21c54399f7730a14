import pMap from 'p-map';
import type { KeyState } from '../../master/keys/change.ts';
import type { Dict } from '../../salt/value.ts';
import { pack } from '../../salt/wire/msgpack.ts';
import { fingerprint } from '../../salt/wire/rsa.ts';
import type { Client, Input } from '../client.ts';
import { FailedError, RefusedError, UsageError } from '../errors.ts';
import { note, progress } from '../terminal.ts';
import { count } from '../words.ts';
import { BATCH_BYTES, batches } from './batches.ts';
import { Findings } from './findings.ts';
import { isFolder } from './listing.ts';
import type { MapOptions } from './options.ts';
import { findStockMaster } from './pki.ts';
import { failOnErrors } from './report.ts';
import { readCached, readMasterKey, readMinionKeys } from './stock-master.ts';

export interface ImportOptions extends MapOptions {
  readonly cache?: string;
  readonly replaceMasterKey?: boolean;
}

export type Imported = {
  readonly pki: string;
  readonly cache?: string;
  readonly fingerprint: string;
  readonly keys: Record<KeyState, number>;
  readonly grains: number;
  readonly mine: number;
  /** The ids for which Saltern has another key, or the same one in another state. Those stay as they are. */
  readonly conflicts: string[];
};

type Minion = Input<'export/adopt-minions'>['minions'][number];

/** Adopts a stock master's identity and minions. It changes nothing in `dir`, and may be repeated. */
export async function importMaster(client: Client, dir: string, options: ImportOptions = {}): Promise<Imported> {
  const { pki, cache: found, options: config } = await findStockMaster(dir, options.map);
  if (!pki) {
    throw new FailedError(
      `found no readable master.pem from ${dir}`,
      "Give the old master's /etc/salt, or its pki_dir.",
    );
  }
  const cache = options.cache ?? found;
  if (cache && !isFolder(cache)) throw new UsageError(`--cache ${cache} is not a folder`);
  const findings = new Findings();
  const masterKey = await findings.attempt(() => readMasterKey(pki, config));
  const minions = await readMinions(pki, cache, findings);
  failOnErrors(findings.list(), 'nothing was imported');
  if (!cache) note('Found no cache, so grains and the mine fill as minions send them. --cache DIR names one.');

  const input = { ...(masterKey as { privateKey: string }), replace: options.replaceMasterKey };
  const { publicKey } = await client.call('export/adopt-master-key', input, { repeatable: true }).catch((error) => {
    if (!(error instanceof RefusedError && error.status === 409)) throw error;
    throw new FailedError(error.message, 'To change the key all the same, pass --replace-master-key.');
  });
  let sent = 0;
  const adopt = async (batch: Minion[]) => {
    const outcomes = await client.call('export/adopt-minions', { minions: batch }, { repeatable: true });
    sent += batch.length;
    progress(`importing: ${sent} of ${minions.length}`);
    return outcomes;
  };
  const outcomes = (await pMap(batches(minions, sizeOf, 50), adopt, { concurrency: 4 })).flat();
  const keys = { accepted: 0, pending: 0, rejected: 0, denied: 0 };
  for (const { state, outcome } of outcomes) if (outcome !== 'conflict') keys[state]++;
  return {
    pki,
    cache,
    fingerprint: fingerprint(publicKey),
    keys,
    grains: minions.filter((minion) => minion.grains).length,
    mine: minions.filter((minion) => minion.mine).length,
    conflicts: outcomes.filter(({ outcome }) => outcome === 'conflict').map(({ id }) => id),
  };
}

async function readMinions(pki: string, cache: string | undefined, findings: Findings): Promise<Minion[]> {
  const minions: Minion[] = [];
  const packed = (data?: Dict) => data && pack(data);
  for (const [id, keys] of await readMinionKeys(pki, findings)) {
    const cached = cache && keys[0]?.state === 'accepted' ? await readCached(cache, id, findings) : {};
    const minion = {
      id,
      keys,
      grains: packed(cached.grains),
      pillar: packed(cached.pillar),
      mine: packed(cached.mine),
    };
    const fits = sizeOf(minion) <= BATCH_BYTES;
    if (!fits)
      findings.add('warning', { file: cache ?? pki }, `the data of ${id} is over 3 MB; the minion will send it again`);
    minions.push(fits ? minion : { id, keys });
  }
  return minions;
}

function sizeOf({ grains, pillar, mine }: Minion): number {
  return [grains, pillar, mine].reduce((sum, packed) => sum + (packed?.length ?? 0), 4096);
}

export function describeKeys(keys: Record<KeyState, number>): string {
  const others = `${keys.pending} pending, ${keys.rejected} rejected, ${keys.denied} denied`;
  return `${count(keys.accepted, 'accepted key')}, ${others}`;
}
