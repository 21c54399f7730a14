import { createPrivateKey, createPublicKey, generateKeyPair, type KeyObject } from 'node:crypto';
import { promisify } from 'node:util';
import { Refusal, Unavailable } from '../errors.ts';
import type { Master } from '../master.ts';
import { briefly } from '../store/cache.ts';
import { defineKind, type Item } from '../store/kind.ts';
import { MINUTE, SECOND } from '../time.ts';
import { listMinions } from './fleet.ts';
import { digestOf } from './minion.ts';

export interface MasterKey {
  privateKey: KeyObject;
  publicPem: string;
  /** `master_sign_pubkey`'s signature of the public key, in base64. */
  signature?: string;
}

/**
 * Secrets Manager has no conditional write, so this item picks who may write the key. Its `version` names the key that
 * is in force, so a function can keep the secret and still notice an import within seconds.
 */
interface KeyMark extends Item {
  version?: string | undefined;
  claimedAt: number;
}

const marks = defineKind<KeyMark, never>('master-key', () => [0, 'mark']);

const MARK_CACHE_MS = 2 * SECOND;
/** Longer than the operator function can live. */
const CLAIM_MS = 40 * SECOND;

function parse({ privateKey: pem, signature }: Record<string, string | undefined>): MasterKey | undefined {
  if (!pem) return undefined;
  const privateKey = createPrivateKey(pem);
  const publicPem = createPublicKey(privateKey).export({ type: 'spki', format: 'pem' }).toString();
  return { privateKey, publicPem, ...(signature && { signature }) };
}

function versionOf(key: MasterKey): string {
  return digestOf(key.publicPem + (key.signature ?? ''));
}

const versions = briefly(MARK_CACHE_MS, async (master) => (await master.store.get(marks, {}))?.item.version);

const keys = briefly(60 * MINUTE, async (master, version) => {
  const key = parse(await master.secrets.read('masterKey'));
  if (key && versionOf(key) === version) return key;
  throw new Unavailable('the master key in Secrets Manager is not the one in force; finish or repeat `saltern import`');
});

export async function findMasterKey(master: Master): Promise<MasterKey | undefined> {
  const version = await versions.get(master);
  return version === undefined ? undefined : keys.get(master, version);
}

export async function masterKey(master: Master): Promise<MasterKey> {
  const key = await findMasterKey(master);
  if (key) return key;
  throw new Unavailable('this master has no key yet; run `saltern push` or `saltern import`');
}

async function publishVersion(master: Master, key: MasterKey): Promise<void> {
  await master.store.put(marks, { version: versionOf(key), claimedAt: master.now() });
  versions.forget(master);
}

/** Makes the key pair, once. Minions pin it, so a second one would lock them all out. */
export async function ensureMasterKey(master: Master): Promise<void> {
  for (let waits = 0; waits < 40; waits++) {
    const mark = await master.store.get(marks, {});
    if (mark?.item.version) return;
    const isFree = !mark || master.now() - mark.item.claimedAt > CLAIM_MS;
    if (isFree && (await master.store.replace(marks, mark, { claimedAt: master.now() }))) {
      let key = parse(await master.secrets.read('masterKey'));
      if (!key) {
        const pair = await promisify(generateKeyPair)('rsa', { modulusLength: 2048 });
        const secret = { privateKey: pair.privateKey.export({ type: 'pkcs1', format: 'pem' }).toString() };
        await master.secrets.write('masterKey', secret);
        key = parse(secret) as MasterKey;
      }
      return publishVersion(master, key);
    }
    await master.sleep(SECOND / 4);
  }
  throw new Unavailable('another push is making the master key; try again in a minute');
}

export async function adoptMasterKey(
  master: Master,
  secret: { privateKey: string; signature?: string | undefined },
  { replace = false }: { replace?: boolean | undefined } = {},
): Promise<void> {
  let key: MasterKey | undefined;
  try {
    key = parse(secret);
  } catch {
    key = undefined;
  }
  if (key?.privateKey.asymmetricKeyType !== 'rsa')
    throw new Refusal('the master key is not an unencrypted RSA private key');

  const present = parse(await master.secrets.read('masterKey'));
  if (present && present.publicPem !== key.publicPem && !replace) {
    const served = (await listMinions(master)).filter(({ links }) => links.length > 0).length;
    if (served > 0) {
      throw new Refusal(
        `${served} minions have pinned this master's present key, and another would lock them out`,
        409,
      );
    }
  }
  if (!present || versionOf(present) !== versionOf(key)) {
    await master.secrets.write('masterKey', {
      privateKey: secret.privateKey,
      ...(key.signature && { signature: key.signature }),
    });
  }
  await publishVersion(master, key);
  if (present) await master.sleep(MARK_CACHE_MS);
}
