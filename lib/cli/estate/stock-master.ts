/** Reads the keys and the cache of a stock master. Everything is read and checked before anything is sent. */
import { createPrivateKey, createPublicKey, type KeyObject } from 'node:crypto';
import { existsSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { KeyState } from '../../master/keys/change.ts';
import { isValidId } from '../../master/keys/minion.ts';
import { type Dict, isDict, textOf, type Value } from '../../salt/value.ts';
import { MsgpackError, unpack } from '../../salt/wire/msgpack.ts';
import { DEFAULT_ALGORITHMS, parsePublicKey, sign } from '../../salt/wire/rsa.ts';
import { type Findings, fault } from './findings.ts';
import { isFolder } from './listing.ts';
import { KEY_FOLDERS, SIGNATURE_FILE } from './pki.ts';
import { readBytes, readText, unreadable } from './text.ts';

export interface MinionKey {
  readonly state: KeyState;
  readonly pem: string;
}

export async function readMasterKey(pki: string, options: Dict): Promise<{ privateKey: string; signature?: string }> {
  const key = await readPrivateKey(join(pki, 'master.pem'));
  const publicPem = createPublicKey(key).export({ type: 'spki', format: 'pem' }).toString();
  const published = join(pki, 'master.pub');
  if (existsSync(published) && parsePublicKey(await readText(published))?.pem !== publicPem) {
    throw fault({ file: published }, 'it is not the public key of master.pem, so minions may have pinned another key');
  }
  const privateKey = key.export({ type: 'pkcs1', format: 'pem' }).toString();
  return { privateKey, signature: await signatureOf(publicPem, pki, options) };
}

/** The signing key stays on this machine: only its signature is sent. */
async function signatureOf(publicPem: string, pki: string, options: Dict): Promise<string | undefined> {
  const signingKey = join(pki, `${textOf(options.get('master_sign_key_name')) ?? 'master_sign'}.pem`);
  const stored = join(pki, textOf(options.get(SIGNATURE_FILE)) ?? SIGNATURE_FILE);
  if (existsSync(stored) && (options.get('master_use_pubkey_signature') === true || !existsSync(signingKey))) {
    return (await readText(stored)).trim();
  }
  if (!existsSync(signingKey)) return undefined;
  return sign(await readPrivateKey(signingKey), Buffer.from(publicPem.trim()), DEFAULT_ALGORITHMS).toString('base64');
}

async function readPrivateKey(file: string): Promise<KeyObject> {
  const pem = (await readText(file)).replace(/^\s+|[ \t]+$/gm, '');
  if (pem.includes('ENCRYPTED')) {
    throw fault({ file }, 'it has a passphrase; import a copy without one, made by `openssl rsa -in OLD -out NEW`');
  }
  try {
    return createPrivateKey(pem);
  } catch {
    throw fault({ file }, 'it is not a private key in PEM');
  }
}

export async function readMinionKeys(pki: string, findings: Findings): Promise<Map<string, MinionKey[]>> {
  const minions = new Map<string, MinionKey[]>();
  for (const [state, folder] of Object.entries(KEY_FOLDERS) as [KeyState, string][]) {
    const dir = join(pki, folder);
    const names = isFolder(dir) ? await readdir(dir).catch((error) => Promise.reject(unreadable(error, dir))) : [];
    for (const id of names.sort().filter((name) => !name.startsWith('.'))) {
      const file = join(dir, id);
      const text = await findings.attempt(() => readText(file));
      const pem = text === undefined ? undefined : parsePublicKey(text)?.pem;
      const keys = minions.get(id) ?? [];
      const [first] = keys;
      if (!pem || !isValidId(id)) {
        // Anyone can make a master store a pending or denied key, so a bad one must not stop a move.
        const reason = pem ? 'its name is not a valid minion id' : 'it is not an RSA public key in PEM';
        if (text !== undefined) findings.add(state === 'accepted' ? 'error' : 'warning', { file }, reason);
      } else if (first && state !== 'denied') {
        findings.add('warning', { file }, `it is left out, since ${id} is also ${first.state}`);
      } else minions.set(id, [...keys, { state, pem }]);
    }
  }
  return minions;
}

/** Salt 3008 has a folder for each kind of data; earlier versions have one for each minion. */
export async function readCached(
  cache: string,
  id: string,
  findings: Findings,
): Promise<{ grains?: Dict; pillar?: Dict; mine?: Dict }> {
  const read = async (...parts: string[]): Promise<Dict | undefined> => {
    const file = join(cache, ...parts);
    const bytes = existsSync(file) ? await findings.attempt(() => readBytes(file)) : undefined;
    try {
      return bytes && asDict(unpack(bytes));
    } catch (error) {
      if (!(error instanceof MsgpackError)) throw error;
      findings.add('warning', { file }, 'it is damaged, and is left out; the minion will send its data again');
      return undefined;
    }
  };
  const older = await read('minions', id, 'data.p');
  return {
    grains: (await read('grains', `${id}.p`)) ?? asDict(older?.get('grains')),
    pillar: (await read('pillar', `${id}.p`)) ?? asDict(older?.get('pillar')),
    mine: (await read('mine', `${id}.p`)) ?? (await read('minions', id, 'mine.p')),
  };
}

function asDict(value: Value | undefined): Dict | undefined {
  return isDict(value) ? value : undefined;
}
