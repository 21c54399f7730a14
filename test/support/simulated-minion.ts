/** A minion's side of the protocol, for load and fault runs. It checks every reply as a real minion would. */
import { createHash, generateKeyPairSync, type KeyObject, randomBytes } from 'node:crypto';
import { bytesOf, type Dict, dictOf, isDict, type Loose, type Value } from '../../lib/salt/value.ts';
import { pack, unpack } from '../../lib/salt/wire/msgpack.ts';
import {
  DEFAULT_ALGORITHMS as ALGORITHMS,
  decrypt,
  encrypt,
  publicKeyOf,
  signX931,
  verify,
  verifyX931,
} from '../../lib/salt/wire/rsa.ts';
import { KEY_BYTES, seal, unseal } from '../../lib/salt/wire/seal.ts';

/** Carries an envelope to a master, and its answer back. */
export interface Carrier {
  signIn(envelope: Buffer): Promise<Uint8Array>;
  request(envelope: Buffer): Promise<Uint8Array>;
}

export interface KeyPair {
  privateKey: KeyObject;
  pem: string;
  tok: Buffer;
}

export function makeKeyPair(bits = 2048): KeyPair {
  const { privateKey, publicKey } = generateKeyPairSync('rsa', { modulusLength: bits });
  return {
    privateKey,
    pem: publicKey.export({ type: 'spki', format: 'pem' }).toString(),
    tok: signX931(privateKey, 'salt'),
  };
}

const pool: KeyPair[] = [];

/** Short keys are quick to make and use, and minions may share one. */
export function keyPair(n = 0): KeyPair {
  pool[n] ??= makeKeyPair(1024);
  return pool[n];
}

export type SignInResult = 'accepted' | 'pending' | 'rejected' | 'full' | 'bad load';

export class NotAccepted extends Error {}

type Load = Record<string, Loose | undefined>;

const NAMED_ALGORITHMS = { enc_algo: ALGORITHMS.encryption, sig_algo: ALGORITHMS.signing };

function need(value: Value | Buffer | undefined, what: string): Buffer {
  const bytes = bytesOf(value);
  if (!bytes) throw new Error(`the master's reply has no usable ${what}`);
  return bytes;
}

export class SimulatedMinion {
  carrier: Carrier;
  readonly id: string;
  readonly keys: KeyPair;
  readonly version: number;
  readonly grains: Load;
  readonly now: () => number;
  readonly randomBytes: (size: number) => Buffer;
  signIns = 0;
  masterKey: KeyObject | undefined;
  publishKey: Buffer | undefined;
  requestKey: Buffer | undefined;

  constructor(
    carrier: Carrier,
    id: string,
    options: {
      keys?: KeyPair;
      version?: number;
      grains?: Load;
      now?: () => number;
      randomBytes?: (size: number) => Buffer;
    } = {},
  ) {
    this.carrier = carrier;
    this.id = id;
    this.keys = options.keys ?? keyPair();
    this.version = options.version ?? 3;
    this.grains = { id, ...options.grains };
    this.now = options.now ?? Date.now;
    this.randomBytes = options.randomBytes ?? randomBytes;
  }

  async signIn(extra: Load = {}): Promise<SignInResult> {
    this.signIns++;
    const nonce = this.randomBytes(16).toString('hex');
    const secret = randomBytes(KEY_BYTES).toString('base64');
    const token = this.masterKey && encrypt(this.masterKey, secret, ALGORITHMS);
    const load = { cmd: '_auth', id: this.id, pub: this.keys.pem, nonce, ...NAMED_ALGORITHMS, token, ...extra };
    const outer = unpack(await this.carrier.signIn(pack({ enc: 'clear', version: this.version, load })));
    if (outer === 'bad load') return outer;
    const signed = need(dictOf(outer).get('load'), 'load');
    const reply = dictOf(unpack(signed));
    if (reply.get('nonce') !== nonce) throw new Error('the sign-in reply has another nonce');
    const masterKey = this.masterKey ?? (reply.has('pub_key') ? publicKeyOf(String(reply.get('pub_key'))) : undefined);
    if (masterKey && !verify(masterKey, signed, need(dictOf(outer).get('sig'), 'signature'), ALGORITHMS)) {
      throw new Error("the sign-in reply is not signed by the master's key");
    }
    if (!masterKey || reply.has('ret'))
      return reply.get('ret') === 'full' ? 'full' : reply.get('ret') ? 'pending' : 'rejected';

    const aes = this.#decrypt(reply.get('aes'), 'aes');
    if (!verifyX931(masterKey, createHash('sha256').update(aes).digest('hex'), need(reply.get('sig'), 'sig'))) {
      throw new Error('the publish key is not signed');
    }
    if (token && this.#decrypt(reply.get('token'), 'token') !== secret) throw new Error('the token came back changed');
    this.masterKey = masterKey;
    this.publishKey = Buffer.from(aes, 'base64');
    this.requestKey =
      this.version < 3 ? this.publishKey : Buffer.from(this.#decrypt(reply.get('session'), 'session'), 'base64');
    return 'accepted';
  }

  /** A request as it goes on the wire, under the keys that the minion holds now. */
  envelope(load: Load, nonce = this.randomBytes(16).toString('hex')): Buffer {
    const sender = this.version < 3 ? {} : { id: this.id, tok: this.keys.tok, ts: Math.floor(this.now() / 1000) };
    const sealed = seal(need(this.requestKey, 'request key'), { ...sender, nonce, ...load });
    return pack({ enc: 'aes', load: sealed, version: this.version, id: sender.id, ...NAMED_ALGORITHMS });
  }

  /** Signs in when it has to, as a minion does. Throws `NotAccepted` if that does not help. */
  async send(load: Load): Promise<Value> {
    const { reply, nonce, key } = await this.#exchange(load);
    if (reply === null) return null;
    const value = unseal(key, need(reply, 'sealed answer'), nonce);
    if (value === undefined) throw new Error(`the reply to ${load.cmd} does not unseal`);
    return value;
  }

  /** A map, or the error text that the master sends when a source is down. */
  async pillar(extra: Load = {}): Promise<Value> {
    const load = { cmd: '_pillar', id: this.id, grains: this.grains, saltenv: null, pillarenv: null, ver: '2' };
    const { reply, nonce } = await this.#exchange({ ...load, pillar_override: {}, extra_minion_data: {}, ...extra });
    const key = Buffer.from(this.#decrypt(dictOf(reply).get('key'), 'pillar key'), 'base64');
    const inner = dictOf(unseal(key, need(dictOf(reply).get('pillar'), 'pillar')));
    const data = need(inner.get('data'), 'data');
    const signed = dictOf(unpack(data));
    if (
      !this.masterKey ||
      !verify(this.masterKey, data, need(inner.get('sig'), 'sig'), ALGORITHMS) ||
      signed.get('nonce') !== nonce
    ) {
      throw new Error('the pillar is not signed for this request');
    }
    return signed.get('pillar') ?? null;
  }

  event(tag: string, data: Loose = {}): Promise<Value> {
    return this.send({ cmd: '_minion_event', id: this.id, tok: this.keys.tok, pretag: null, tag, data });
  }

  returns(job: Dict, value: Loose, retcode = 0): Promise<Value> {
    const echoed = { jid: job.get('jid'), fun: job.get('fun'), fun_args: job.get('arg') };
    return this.send({ cmd: '_return', id: this.id, ...echoed, return: value, retcode, success: true });
  }

  /** The job in a publish, if it is for this minion. One under an unknown key costs a sign-in, and may be dropped. */
  async receive(payload: Uint8Array): Promise<Dict | undefined> {
    const sealed = need(dictOf(unpack(payload)).get('load'), 'publish');
    const open = (): Value | undefined => this.publishKey && unseal(this.publishKey, sealed);
    const job = open() ?? ((await this.signIn()) === 'accepted' ? open() : undefined);
    if (!isDict(job)) return undefined;
    const tgt = job.get('tgt');
    return tgt === '*' || tgt === this.id || (Array.isArray(tgt) && tgt.includes(this.id)) ? job : undefined;
  }

  async #exchange(load: Load): Promise<{ reply: Value; nonce: string; key: Buffer }> {
    for (let tries = 0; tries < 3; tries++) {
      const state = tries > 0 || !this.requestKey ? await this.signIn() : 'accepted';
      if (state !== 'accepted') throw new NotAccepted(`${this.id} is ${state}`);
      const nonce = this.randomBytes(16).toString('hex');
      const key = need(this.requestKey, 'request key');
      const reply = unpack(await this.carrier.request(this.envelope(load, nonce)));
      if (reply !== 'bad load') return { reply, nonce, key };
    }
    throw new NotAccepted(`the master keeps refusing ${load.cmd} from ${this.id}`);
  }

  #decrypt(value: Value | undefined, what: string): string {
    return need(decrypt(this.keys.privateKey, need(value, what), ALGORITHMS), what).toString();
  }
}
