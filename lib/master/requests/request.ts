import type { Dict, Loose } from '../../salt/value.ts';
import type { Algorithms } from '../../salt/wire/rsa.ts';
import type { Config } from '../config/config.ts';
import type { Master } from '../master.ts';

/** A request that unsealed. Protocol 2 names no sender on file requests, so that is all those handlers get. */
export interface Request {
  readonly load: Dict;
  /** 32 characters, or none. A resent `_pillar` keeps its nonce; other requests get a new one. */
  readonly nonce: string;
  readonly algorithms: Algorithms;
  readonly config: Config;
}

export interface Sender {
  readonly id: string;
  /** The PEM of the key that the request verified against. */
  readonly key: string;
  /** Changes when this id is accepted with another key, but not when open mode swaps the key of an accepted minion. */
  readonly incarnation: string;
}

export interface MinionRequest extends Request {
  readonly sender: Sender;
}

export type Reply =
  /** Sealed with the request's key and nonce. */
  | { readonly sealed: Loose }
  /** Sent as it is, as `_pillar`'s reply must be. */
  | { readonly plain: Loose }
  /** Not ready: the link gets 202 and posts the same bytes again. */
  | { readonly againInSeconds: number };

export type Command<R extends Request = MinionRequest> = (master: Master, request: R) => Promise<Reply>;
