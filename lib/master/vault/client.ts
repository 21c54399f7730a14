import pLimit, { type LimitFunction } from 'p-limit';
import type * as z from 'zod';
import type { Master } from '../master.ts';
import { type HttpCall, jsonOf, NoAnswer, retryAfterMs, send } from '../outbound/http.ts';
import { SourceFailed, SourceUnavailable } from '../pillar/errors.ts';
import { backoff, MINUTE, SECOND } from '../time.ts';
import { classify, classifySilence, type Judgement } from './answers.ts';
import type { VaultSettings } from './config.ts';

/** A token, with what a standby needs in order to tell whether it has heard of it yet. */
export interface Pass {
  readonly token: string;
  /** The `X-Vault-Index` lines of the write that made it. Only Vault Enterprise sends any. */
  readonly index: string[];
  readonly issuedAt: number;
  readonly endsAt: number;
}

export interface VaultCall extends Pick<HttpCall, 'method' | 'path' | 'query' | 'json'> {
  readonly wrapSeconds?: number;
  /** Each repeat after a lost reply would leave a token or a lease that nobody knows of. */
  readonly mints?: boolean;
  /** How long to keep trying here and now. */
  readonly patienceMs?: number;
}

export interface Answer extends Judgement {
  readonly body: string;
  readonly index: string[];
}

/** Until a token is this old, a node that does not know it is taken to be behind. */
export const YOUNG_MS = 30 * SECOND;

const PATIENCE_MS = SECOND;
const SECOND_OPINIONS = 5;
const LAG_MEMORY_MS = 10 * MINUTE;

/** Calls Vault, a few calls at a time, and repeats briefly what may be repeated. */
export class VaultClient {
  readonly #world: Pick<Master, 'now' | 'sleep' | 'random' | 'metric'>;
  readonly #limit: LimitFunction;
  /** A `Retry-After` holds back every call of this worker. */
  #hold = { until: 0, reason: '' };
  #laggedAt = Number.NEGATIVE_INFINITY;

  constructor(
    readonly settings: VaultSettings,
    world: Pick<Master, 'now' | 'sleep' | 'random' | 'metric'>,
  ) {
    this.#world = world;
    this.#limit = pLimit(settings.maxConcurrent);
  }

  get hasLagged(): boolean {
    return this.#world.now() - this.#laggedAt < LAG_MEMORY_MS;
  }

  noteLag(): void {
    this.#laggedAt = this.#world.now();
  }

  /** Gives Vault's last word. What may still pass, once patience is spent, is thrown. */
  async call(call: VaultCall, pass?: Pass): Promise<Answer> {
    const world = this.#world;
    let deadline: number | undefined;
    let doubts = 0;
    for (let attempt = 0; ; attempt++) {
      const answer = await this.#limit(() => {
        // Time in this worker's own queue is not Vault's fault.
        deadline ??= world.now() + (call.patienceMs ?? PATIENCE_MS);
        return this.#once(call, pass);
      });
      const young = pass !== undefined && world.now() - pass.issuedAt < YOUNG_MS;
      const verdict = answer.verdict === 'unknown-token' && young ? 'lag' : answer.verdict;
      // Before a good token is given up on one standby's word, others get their say.
      if (verdict === 'unknown-token' && this.hasLagged && attempt < SECOND_OPINIONS) continue;
      if (verdict !== 'lag' && verdict !== 'busy' && verdict !== 'unsure') return answer;
      if (verdict === 'lag') this.noteLag();
      if (verdict === 'unsure' && call.mints) doubts++;

      const heldMs = Math.max(0, this.#hold.until - world.now());
      const pause = heldMs + backoff(attempt, 20, SECOND) * (0.5 + world.random() / 2);
      if (!this.settings.retries || doubts > 1 || world.now() + pause > (deadline ?? 0)) {
        const state = verdict === 'lag' ? 'is lagging' : 'is unavailable';
        throw this.unavailable(`Vault ${state} at ${call.path}: ${answer.reason}`, heldMs || undefined);
      }
      await world.sleep(pause);
    }
  }

  unavailable(message: string, retryAfterMs?: number): Error {
    this.#world.metric('VaultFailures', 1);
    return this.settings.retries ? new SourceUnavailable(message, { retryAfterMs }) : new SourceFailed(message);
  }

  async #once(call: VaultCall, pass: Pass | undefined): Promise<Answer> {
    if (this.#hold.until > this.#world.now())
      return { verdict: 'busy', reason: this.#hold.reason, body: '', index: [] };
    const { url, trust, namespace, forwardToActive } = this.settings;
    const headers = {
      'X-Vault-Request': 'true',
      'X-Vault-Token': pass?.token,
      'X-Vault-Index': pass?.index,
      'X-Vault-Namespace': namespace,
      'X-Vault-Forward': forwardToActive ? 'active-node' : undefined,
      'X-Vault-Wrap-TTL': call.wrapSeconds ? `${Math.ceil(call.wrapSeconds)}s` : undefined,
    };
    try {
      const answer = await send({ ...call, base: url, trust, headers });
      const judgement = classify(answer);
      const waitMs = judgement.verdict === 'busy' && retryAfterMs(answer, this.#world.now());
      if (waitMs) this.#hold = { until: this.#world.now() + Math.min(waitMs, MINUTE), reason: judgement.reason };
      return { ...judgement, body: answer.body, index: answer.headers['x-vault-index'] ?? [] };
    } catch (error) {
      if (error instanceof NoAnswer) return { ...classifySilence(error), body: '', index: [] };
      throw error;
    }
  }
}

/** The body of an answer that had to be a success. `purpose` completes "Vault would not ...". */
export function bodyOf<T>(answer: Answer, schema: z.ZodType<T>, purpose: string): T {
  if (answer.verdict !== 'ok') throw new SourceFailed(`Vault would not ${purpose}: ${answer.reason}`);
  const parsed = schema.safeParse(jsonOf(answer));
  if (!parsed.success) throw new SourceFailed(`Vault gave an answer of an unknown shape when asked to ${purpose}`);
  return parsed.data;
}
