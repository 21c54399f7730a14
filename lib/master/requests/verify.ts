/** Who sent a request. Only what unseals and verifies counts. */
import { bytesOf, type Dict, isDict } from '../../salt/value.ts';
import type { Envelope } from '../../salt/wire/envelope.ts';
import { publicKeyOf, verifyX931 } from '../../salt/wire/rsa.ts';
import { unseal } from '../../salt/wire/seal.ts';
import { isValidId, type Minion, minions, requestKey } from '../keys/minion.ts';
import { liveCandidates, usableKeys } from '../keys/proof.ts';
import { links, publishKey, unknownLink } from '../links/link.ts';
import type { Master } from '../master.ts';
import type { Stored } from '../store/store.ts';

export interface Opened {
  load: Dict;
  /** The key that the reply is sealed with. */
  key: Buffer;
  /** None on a protocol 2 request that names nobody. */
  from?: {
    stored: Stored<Minion>;
    pem: string;
    /** False where protocol 2 only says who it is, with a key that has yet to prove itself. */
    isProof: boolean;
  };
}

function hasToken(load: Dict, pem: string): boolean {
  const token = bytesOf(load.get('tok'));
  return token !== undefined && verifyX931(publicKeyOf(pem), 'salt', token);
}

async function openProtocol3(master: Master, link: string, id: unknown, sealed: Buffer): Promise<Opened | undefined> {
  // A consistent read each time, so that a deleted or rejected minion is refused at once.
  const stored = isValidId(id) ? await master.store.get(minions, { id }) : undefined;
  if (!stored) return undefined;
  for (const { pem } of usableKeys(stored.item, master.now())) {
    const key = requestKey(master, stored.item, pem, link);
    const load = unseal(key, sealed);
    if (load === undefined) continue;
    return isDict(load) && load.get('id') === id && hasToken(load, pem)
      ? { load, key, from: { stored, pem, isProof: true } }
      : undefined;
  }
  return undefined;
}

/** The commands that protocol 2 sends without `tok`, though they act for one minion. */
const UNSIGNED = ['_pillar', '_return', '_master_tops'];

/** Protocol 2 seals with the link's publish key, so minions on one link can speak for each other, as in Salt. */
async function openProtocol2(master: Master, linkId: string, sealed: Buffer): Promise<Opened | undefined> {
  const link = (await master.store.get(links, { id: linkId }))?.item;
  if (!link) throw unknownLink();
  const key = publishKey(master, link);
  const load = unseal(key, sealed);
  if (!isDict(load)) return undefined;
  const id = load.get('id');
  if (id === undefined) return { load, key };

  const stored = isValidId(id) ? await master.store.get(minions, { id }) : undefined;
  if (!stored?.item.links.includes(linkId)) return undefined;
  const usable = usableKeys(stored.item, master.now());
  if (load.has('tok')) {
    const signer = usable.find(({ pem }) => hasToken(load, pem));
    return signer && { load, key, from: { stored, pem: signer.pem, isProof: true } };
  }
  // Nobody may speak for a minion that is known to have protocol 3.
  const claimed = liveCandidates(stored.item, master.now()).at(-1) ?? usable[0];
  if (!claimed || stored.item.protocol === 3 || !UNSIGNED.includes(String(load.get('cmd')))) return undefined;
  return { load, key, from: { stored, pem: claimed.pem, isProof: claimed === stored.item.key } };
}

export async function openRequest(
  master: Master,
  link: string,
  { version, load, members }: Envelope,
): Promise<Opened | undefined> {
  const sealed = bytesOf(load);
  if (!sealed) return undefined;
  return version >= 3 ? openProtocol3(master, link, members.get('id'), sealed) : openProtocol2(master, link, sealed);
}
