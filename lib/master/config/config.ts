/** The master config of a release, as plain data. Times are in milliseconds. */
import type { Algorithms } from '../../salt/wire/rsa.ts';
import type { ConsulConfig } from '../consul/config.ts';
import { DEFAULT_PILLAR_CONFIG, type PillarConfig } from '../pillar/config.ts';
import { DAY } from '../time.ts';
import type { VaultConfig } from '../vault/config.ts';
import { type StateOptions, stateKeys } from './state-options.ts';

/** The name of a value in Secrets Manager. A release holds only such names. */
export type Credential = string;

/** The minions that a policy covers. A member that is left out does not limit it. */
export interface Scope {
  /** Globs. */
  ids?: string[];
  /** Names of the enrolment tokens of the links that they sign in through. */
  tokens?: string[];
}

export interface KeysConfig {
  /** `true` for Salt's `open_mode`, else the scopes of `saltern.open_mode`. */
  openMode: true | Scope[];
  /** `true` for Salt's `auto_accept`, else the scopes of `saltern.auto_accept`. */
  autoAccept: true | Scope[];
  /** The lines of `autosign_file` and `autoreject_file`: each an id, a glob or a regular expression. */
  autosign: string[];
  autoreject: string[];
  autosignGrains: { grain: string; values: string[] }[];
  /** `saltern.autosign`: limits the autosign file and grains to these scopes. `true` sets no limit. */
  autosignScopes: true | Scope[];
  /** 0 sets no limit. */
  maxMinions: number;
  minimumAuthVersion: number;
  /** 0 turns scheduled rotation off. */
  publishSessionMs: number;
  rotateAesKey: boolean;
  /** `request_server_ttl`; 0 turns the check off. */
  requestTtlMs: number;
  authEvents: boolean;
  allowMinionKeyRevoke: boolean;
  masterSignPubkey: boolean;
  publishSigning: Algorithms['signing'];
}

export interface JobsConfig {
  keepMs: number;
  deadlineMs?: number;
  startupDeadlineMs?: number;
  startupRetries: number;
}

export interface ReapingConfig {
  afterMs: number;
  everyMs: number;
  maxShare: number;
  action: 'delete' | 'reject';
}

/** One entry of `peer` or `peer_run`: a regular expression for the caller's id, and what it may call. */
export interface PeerRule {
  minions: string;
  /** `functions` are regular expressions. With `target`, every minion addressed must match that compound target. */
  grants: { target?: string; functions: string[] }[];
}

export interface Config {
  keys: KeysConfig;
  jobs: JobsConfig;
  reaping?: ReapingConfig;
  nodegroups: Record<string, string | string[]>;
  /** `files` are the names of SLS files in the release, with globs and `salt://` resolved at push. */
  reactor: { tag: string; files: string[] }[];
  peer: PeerRule[];
  peerRun: PeerRule[];
  states: StateOptions;
  hashType: string;
  pillar: PillarConfig;
  /** Armored private keys, for the `gpg` renderer. */
  gpgKeys: Credential[];
  /** The master config as Salt's packed values, less its credentials: what templates see as `opts`. */
  opts?: Uint8Array;
  /** The members of their `credentials` are names too. */
  vault?: VaultConfig;
  consul?: ConsulConfig;
}

/** In force until the first push. */
export const DEFAULT_CONFIG: Config = {
  keys: {
    openMode: [],
    autoAccept: [],
    autosign: [],
    autoreject: [],
    autosignGrains: [],
    autosignScopes: true,
    maxMinions: 0,
    minimumAuthVersion: 3,
    publishSessionMs: DAY,
    rotateAesKey: true,
    requestTtlMs: 0,
    authEvents: true,
    allowMinionKeyRevoke: true,
    masterSignPubkey: false,
    publishSigning: 'PKCS1v15-SHA1',
  },
  jobs: { keepMs: DAY, startupRetries: 0 },
  nodegroups: {},
  reactor: [],
  peer: [],
  peerRun: [],
  states: stateKeys.parse({}),
  hashType: 'sha256',
  pillar: DEFAULT_PILLAR_CONFIG,
  gpgKeys: [],
};
