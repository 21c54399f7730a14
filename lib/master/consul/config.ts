import * as z from 'zod';
import { checkPattern, rootsOf } from '../outbound/pattern.ts';
import {
  attempt,
  credential,
  type Finding,
  finding,
  findingsOf,
  httpUrl,
  type Parsed,
  type ReadFile,
  seconds,
  type Trust,
  trustOf,
  verify,
} from '../outbound/settings.ts';

export interface ConsulSettings {
  readonly url: string;
  readonly trust: Trust;
  readonly datacenter?: string;
  /** The Vault path that leases Saltern's token. */
  readonly vaultCreds?: string;
  /** A pattern for a minion's node name. */
  readonly node: string;
  /** A pattern for the address of a node's agent. */
  readonly agents?: string;
  readonly removeZombiesSeconds?: number;
  readonly verifyAfterSeconds: number;
}

export type ConsulCredentials = { readonly token?: string; readonly agentToken?: string };

/** In a release, each credential is only its name in Secrets Manager. */
export interface ConsulConfig {
  readonly settings: ConsulSettings;
  readonly credentials: ConsulCredentials;
}

const name = z.string().trim().min(1);
const positive = seconds.refine((time) => time > 0, { error: 'must be more than 0' });

const consulBlock = z.strictObject({
  url: httpUrl,
  verify: verify.nullish(),
  datacenter: name.optional(),
  token: credential.optional(),
  vault_role: name.optional(),
  vault_mount: name.default('consul'),
  node: z.string({ error: "must be text: quote it, as in '{minion}'" }).trim().default('{minion}'),
  agents: name.optional(),
  agent_token: credential.optional(),
  remove_zombies: z.preprocess((every) => (every === false ? null : every), positive.nullish()).optional(),
  verify_after: positive.default(300),
});

const AT = ['saltern', 'consul'];

/** `block` is `saltern: consul:` as a plain object. */
export function parseConsulConfig(
  block: unknown,
  context: { readonly hasVault: boolean },
  readFile: ReadFile,
): Parsed<ConsulConfig> {
  const parsed = consulBlock.safeParse(block ?? {});
  if (!parsed.success) return { errors: findingsOf(parsed.error, AT), notes: [] };
  const consul = parsed.data;
  const errors: Finding[] = [];
  const refuse = (key: string, complaint: string): number => errors.push(finding([...AT, key], complaint));

  if (consul.vault_role && consul.token) refuse('vault_role', 'cannot be given together with token');
  if (consul.vault_role && !context.hasVault) refuse('vault_role', 'needs a vault: block');
  if (consul.remove_zombies && !consul.agents) refuse('remove_zombies', 'needs agents, to ask each node what it runs');
  const trust = attempt(errors, [...AT, 'verify'], () => trustOf(consul.verify, readFile)) ?? true;
  attempt(errors, [...AT, 'node'], () => {
    checkPattern(consul.node, ['minion', 'host']);
    if (rootsOf(consul.node).length === 0) throw new Error('without {minion} or {host}, all minions share one node');
  });
  attempt(errors, [...AT, 'agents'], () => consul.agents && checkAgents(consul.agents));
  if (errors.length > 0) return { errors, notes: [] };

  const settings: ConsulSettings = {
    url: consul.url,
    trust,
    datacenter: consul.datacenter,
    vaultCreds: consul.vault_role && `${consul.vault_mount}/creds/${consul.vault_role}`,
    node: consul.node,
    agents: consul.agents,
    removeZombiesSeconds: consul.remove_zombies ?? undefined,
    verifyAfterSeconds: consul.verify_after,
  };
  const credentials = {
    ...(consul.token && { token: consul.token }),
    ...(consul.agent_token && { agentToken: consul.agent_token }),
  };
  return { value: { settings, credentials }, errors, notes: [] };
}

function checkAgents(pattern: string): void {
  checkPattern(pattern, ['address', 'node']);
  if (rootsOf(pattern).length === 0) throw new Error('without {address} or {node}, one agent would speak for all');
  if (!httpUrl.safeParse(pattern.replace(/\{\w+\}/g, 'host')).success) {
    throw new Error("it must be an address such as 'https://{address}:8501'");
  }
}
