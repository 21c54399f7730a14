/** The outermost layer of what minions and masters send each other. */
import type { KeyObject } from 'node:crypto';
import { type Dict, isDict, type Loose, type Value } from '../value.ts';
import { MsgpackError, pack, unpack } from './msgpack.ts';
import { type Algorithms, DEFAULT_ALGORITHMS, isEncryption, isSigning, sign } from './rsa.ts';
import { seal } from './seal.ts';

/** The answer to a request that does not unseal or verify. The minion signs in again and resends. */
export const BAD_LOAD = 'bad load';

export interface Envelope {
  /** `clear` for a sign-in, `aes` for all else. */
  readonly enc: Value;
  /** 0 if it names none. */
  readonly version: number;
  readonly load: Value;
  readonly members: Dict;
}

/** Throws `MsgpackError` for anything but a map with `enc` and `load`. */
export function readEnvelope(bytes: Uint8Array): Envelope {
  const members = unpack(bytes);
  if (!isDict(members) || !members.has('enc') || !members.has('load')) {
    throw new MsgpackError('the message is not a map with `enc` and `load`');
  }
  const version = members.get('version');
  return {
    enc: members.get('enc') ?? null,
    load: members.get('load') ?? null,
    version: typeof version === 'number' ? version : 0,
    members,
  };
}

/** The algorithms that a message names, or Salt's words for one that is unknown. */
export function readAlgorithms(members: Dict): Algorithms | 'bad enc algo' | 'bad sig algo' {
  const encryption = members.get('enc_algo') ?? DEFAULT_ALGORITHMS.encryption;
  const signing = members.get('sig_algo') ?? DEFAULT_ALGORITHMS.signing;
  if (!isEncryption(encryption)) return 'bad enc algo';
  return isSigning(signing) ? { encryption, signing } : 'bad sig algo';
}

/** A job as subscribers get it. It has no `serial`, with which a minion would drop jobs that arrive out of order. */
export function sealPublish(key: Buffer, job: Loose, signer: KeyObject, signing: Algorithms['signing']): Buffer {
  const load = seal(key, job);
  return pack({ enc: 'aes', load, sig: sign(signer, load, { ...DEFAULT_ALGORITHMS, signing }), sig_algo: signing });
}
