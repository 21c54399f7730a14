import type * as z from 'zod';
import type { Config } from '../config/config.ts';
import { Refusal, Unavailable } from '../errors.ts';
import type { Master } from '../master.ts';
import { type HttpAnswer, type HttpCall, jsonOf, NoAnswer, send } from '../outbound/http.ts';
import { readCredential } from '../releases/credentials.ts';
import { currentConfig } from '../releases/current.ts';
import { SECOND } from '../time.ts';
import type { ConsulConfig, ConsulCredentials, ConsulSettings } from './config.ts';
import { leasedToken } from './lease.ts';

export type ConsulCall = Pick<HttpCall, 'method' | 'path' | 'query' | 'json'>;

/** A scan meets many agents, and the host of a dead one often drops packets in silence. */
const AGENT_TIMEOUT_MS = 2 * SECOND;

/** Calls Consul with Saltern's own token, which outlives those that services were registered with. */
export class Consul {
  readonly settings: ConsulSettings;
  readonly #config: Config;
  readonly #credentials: ConsulCredentials;
  #token: Promise<string | undefined> | undefined;
  #replacement: Promise<string> | undefined;

  constructor(
    readonly master: Master,
    { settings, credentials }: ConsulConfig,
    config: Config,
  ) {
    this.settings = settings;
    this.#config = config;
    this.#credentials = credentials;
  }

  /** Through the configured address. Reads are consistent: a follower's stale view proves nothing. */
  async call(call: ConsulCall): Promise<HttpAnswer> {
    const { url, datacenter, vaultCreds } = this.settings;
    const query = { ...call.query, dc: datacenter, consistent: '' };
    const token = await this.#ownToken();
    const answer = await this.#send({ ...call, query, base: url }, token);
    if (!vaultCreds || answer.status !== 403 || !answer.body.includes('ACL not found')) return answer;
    this.#replacement ??= leasedToken(this.master, this.#config, vaultCreds, token);
    this.#token = this.#replacement;
    return this.#send({ ...call, query, base: url }, await this.#replacement);
  }

  async callAgent(base: string, call: ConsulCall, token?: string): Promise<HttpAnswer> {
    const used = token ?? (await this.agentToken()) ?? (await this.#ownToken());
    return this.#send({ ...call, base, timeoutMs: AGENT_TIMEOUT_MS }, used);
  }

  agentToken(): Promise<string | undefined> {
    return this.#read('agentToken');
  }

  async #read(which: keyof ConsulCredentials): Promise<string | undefined> {
    const name = this.#credentials[which];
    return name && readCredential(this.master, name);
  }

  #ownToken(): Promise<string | undefined> {
    const { vaultCreds } = this.settings;
    this.#token ??= vaultCreds ? leasedToken(this.master, this.#config, vaultCreds) : this.#read('token');
    return this.#token;
  }

  async #send(call: Omit<HttpCall, 'trust'>, token: string | undefined): Promise<HttpAnswer> {
    const once = (): Promise<HttpAnswer> =>
      send({ ...call, trust: this.settings.trust, headers: { 'X-Consul-Token': token } });
    try {
      // A kept connection may have been closed while this function was frozen. Every call here bears repeating.
      return await once().catch((error) => (error.code === 'ECONNRESET' ? once() : Promise.reject(error)));
    } catch (error) {
      throw error instanceof NoAnswer ? new Unavailable(`Consul is unavailable: ${error.message}`) : error;
    }
  }
}

export async function openConsul(master: Master): Promise<Consul | undefined> {
  const config = await currentConfig(master);
  return config.consul && new Consul(master, config.consul, config);
}

export const NOT_CONFIGURED = 'the master config has no saltern:consul block';

export async function requireConsul(master: Master): Promise<Consul> {
  const consul = await openConsul(master);
  if (!consul) throw new Refusal(NOT_CONFIGURED);
  return consul;
}

/** `purpose` completes "Consul would not ...". */
export function failureOf({ status, body }: Pick<HttpAnswer, 'status' | 'body'>, purpose: string): Error {
  const message = `Consul would not ${purpose}: ${body.replace(/\s+/g, ' ').trim().slice(0, 200)} (${status})`;
  return status >= 500 || status === 429 ? new Unavailable(message) : new Refusal(message, 409);
}

export function bodyOf<T>(answer: HttpAnswer, schema: z.ZodType<T>, purpose: string): T {
  const parsed = schema.safeParse(jsonOf(answer));
  if (answer.status !== 200 || !parsed.success) throw failureOf(answer, purpose);
  return parsed.data;
}
