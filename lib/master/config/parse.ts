/** Turns the options of a master config into a `Config`. It reads no file itself, and reports every problem. */
import * as z from 'zod';
import { compileTarget, TargetError } from '../../salt/targeting/index.ts';
import { type Dict, toPlain } from '../../salt/value.ts';
import { pack } from '../../salt/wire/msgpack.ts';
import { parseConsulConfig } from '../consul/config.ts';
import type { Parsed, ReadFile } from '../outbound/settings.ts';
import { DEFAULT_PILLAR_CONFIG, parsePillarConfig } from '../pillar/config.ts';
import { DAY, HOUR, SECOND } from '../time.ts';
import { parseVaultConfig } from '../vault/config.ts';
import { type Config, type Credential, DEFAULT_CONFIG } from './config.ts';
import { closest, type KeyPath, type Problem, parseAt, parseKeys } from './fields.ts';
import { type EstateOptions, estateKeys, masterKeys, salternKeys } from './schema.ts';
import { SALTERN_KEYS, sortKey } from './sort-keys.ts';
import { stateKeys } from './state-options.ts';

type Plain = Record<string, unknown>;

export interface ConfigPorts {
  readonly readFile: ReadFile;
  /** Sets a credential aside, and gives the name that stands for it. */
  conceal(value: string): Credential;
}

export interface Remarks {
  readonly errors: Problem[];
  readonly warnings: Problem[];
  readonly notes: Problem[];
}

export interface ParsedConfig extends Remarks {
  /** It lacks what comes from other files: autosign lists, gpg keys and the reactor. */
  readonly config: Config;
  readonly estate: EstateOptions;
}

export function parseConfig(options: Dict, ports: ConfigPorts): ParsedConfig {
  const remarks: Remarks = { errors: [], warnings: [], notes: [] };
  const { errors } = remarks;
  const plain = toPlain(options) as Plain;
  remarkOnKeys(plain, remarks);
  concealHttpLogins(plain.ext_pillar, ports);

  const master = parseKeys(masterKeys, plain, errors);
  const block = salternBlock(plain.saltern, errors);
  const own = parseKeys(salternKeys, block, errors, ['saltern']);
  const take = <T>(parsed: Parsed<T>): T | undefined => {
    errors.push(...parsed.errors);
    remarks.notes.push(...parsed.notes);
    return parsed.value;
  };
  const hasVault = Boolean(plain.vault);
  const vault = hasVault ? take(parseVaultConfig(plain.vault, block.vault, ports.readFile)) : undefined;
  const consul = block.consul ? take(parseConsulConfig(block.consul, { hasVault }, ports.readFile)) : undefined;
  if (block.vault && !hasVault)
    errors.push({ path: ['saltern', 'vault'], message: 'saltern.vault needs a vault: block' });

  const config: Config = {
    ...DEFAULT_CONFIG,
    keys: {
      ...DEFAULT_CONFIG.keys,
      openMode: master.open_mode || own.open_mode,
      autoAccept: master.auto_accept || own.auto_accept,
      autosignScopes: own.autosign ?? true,
      maxMinions: master.max_minions,
      minimumAuthVersion: master.minimum_auth_version,
      publishSessionMs: master.publish_session * SECOND,
      rotateAesKey: master.rotate_aes_key,
      requestTtlMs: master.request_server_ttl * SECOND,
      authEvents: master.auth_events,
      allowMinionKeyRevoke: master.allow_minion_key_revoke,
      masterSignPubkey: master.master_sign_pubkey,
      publishSigning: master.publish_signing_algorithm,
    },
    jobs: {
      keepMs: keepMs(master),
      deadlineMs: own.jobs.deadline,
      startupDeadlineMs: own.jobs.startup_deadline,
      startupRetries: own.jobs.startup_retries ?? 0,
    },
    reaping: own.reaping,
    nodegroups: master.nodegroups,
    peer: master.peer,
    peerRun: master.peer_run,
    states: parseKeys(stateKeys, plain, errors),
    hashType: master.hash_type,
    pillar: take(parsePillarConfig(plain)) ?? DEFAULT_PILLAR_CONFIG,
    opts: pack(new Map([...options].filter(([key]) => templatesMaySee(String(key))))),
    vault: vault && concealed(vault, ports),
    consul: consul && concealed(consul, ports),
  };
  for (const key of ['open_mode', 'auto_accept'] as const) {
    if (!master[key] || own[key].length === 0) continue;
    const message = `${key}: True covers every minion, so saltern.${key} would limit nothing; remove one of them`;
    errors.push({ path: [key], message });
  }
  checkTargets(config, errors);
  return { config, estate: parseKeys(estateKeys, plain, errors), ...remarks };
}

function remarkOnKeys(plain: Plain, { errors, warnings, notes }: Remarks): void {
  for (const [key, value] of Object.entries(plain)) {
    const sorted = sortKey(key, value);
    const say = (to: Problem[], text: string): number => to.push({ path: [key], message: `${key} ${text}` });
    if (sorted.kind === 'ignored') say(notes, `is ignored: ${sorted.why}`);
    if (sorted.kind === 'refused') say(errors, `is not supported: ${sorted.instead}`);
    if (sorted.kind !== 'own') continue;
    if (sorted.resembles === 'saltern') say(errors, 'is not a setting; did you mean saltern?');
    else if (key.startsWith('saltern.') || SALTERN_KEYS.includes(key)) {
      // `consul:` is also a common name for a profile of the user's own.
      say(key === 'consul' ? warnings : errors, 'does nothing here: indent it under saltern:');
    } else if (sorted.resembles) say(warnings, `is not a setting of Salt's; did you mean ${sorted.resembles}?`);
    else say(notes, "is not a setting of Salt's master: only templates see it, through config.get and opts");
  }
}

function salternBlock(value: unknown, errors: Problem[]): Plain {
  const block = parseAt(z.record(z.string(), z.unknown()), value ?? {}, ['saltern'], errors) ?? {};
  for (const key of Object.keys(block).filter((key) => !SALTERN_KEYS.includes(key))) {
    const meant = closest(key, SALTERN_KEYS);
    const help = meant ? `did you mean ${meant}?` : `the settings here are ${SALTERN_KEYS.join(', ')}`;
    errors.push({ path: ['saltern', key], message: `saltern.${key} is not a setting; ${help}` });
  }
  return block;
}

function concealed<T extends { credentials: Record<string, string> }>(block: T, { conceal }: ConfigPorts): T {
  const names = Object.entries(block.credentials).map(([key, value]) => [key, conceal(value)]);
  return { ...block, credentials: Object.fromEntries(names) };
}

function concealHttpLogins(extPillar: unknown, { conceal }: ConfigPorts): void {
  for (const entry of Array.isArray(extPillar) ? extPillar : []) {
    const http = entry?.http_json;
    if (typeof http !== 'object' || http === null) continue;
    const concealAt = (holder: Plain, key: string): void => {
      if (['string', 'number'].includes(typeof holder[key])) holder[key] = conceal(String(holder[key]));
    };
    concealAt(http, 'password');
    if (typeof http.header_dict !== 'object') continue;
    for (const header of Object.keys(http.header_dict ?? {})) concealAt(http.header_dict, header);
  }
}

/** The blocks and the keys of Salt's that can hold a credential stay out of a release. */
function templatesMaySee(key: string): boolean {
  if (['vault', 'saltern', 'ext_pillar'].includes(key)) return false;
  return sortKey(key, null).kind === 'own' || !/pass|secret|remotes|proxy/.test(key);
}

const FOR_EVER_MS = 36_500 * DAY;

function keepMs(master: { keep_jobs?: number; keep_jobs_seconds?: number }): number {
  const { keep_jobs: hours = 24, keep_jobs_seconds: seconds = 86_400 } = master;
  // As in Salt, the older key counts only while the newer one has its default.
  const ms = seconds === 86_400 ? hours * HOUR : seconds * SECOND;
  return ms === 0 ? FOR_EVER_MS : Math.min(ms, FOR_EVER_MS);
}

function checkTargets({ nodegroups, peer }: Config, errors: Problem[]): void {
  const check = (path: KeyPath, expression: string, type: 'nodegroup' | 'compound'): void => {
    try {
      compileTarget(expression, type, { nodegroups });
    } catch (error) {
      if (!(error instanceof TargetError)) throw error;
      errors.push({ path, message: `${path.join('.')}: ${error.message}` });
    }
  };
  for (const name of Object.keys(nodegroups)) check(['nodegroups', name], name, 'nodegroup');
  for (const { minions, grants } of peer) {
    for (const { target } of grants) if (target !== undefined) check(['peer', minions], target, 'compound');
  }
}
