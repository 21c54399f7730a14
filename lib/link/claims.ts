import { randomUUID } from 'node:crypto';
import { backoffMs, jittered } from './backoff.ts';
import type { LinkClient } from './client.ts';
import { Doorbell } from './doorbell.ts';
import { LinkRefused, reasonOf } from './errors.ts';
import type { Log } from './log.ts';

export interface ClaimLoopOptions {
  client: LinkClient;
  /** How many subscribers a publish would reach now. */
  subscribers(): number;
  publish(payload: Buffer): void;
  log: Log;
  /** How often to claim while the doorbell is down. */
  pollMs?: number;
  pingMs?: number;
}

/** Fetches a link's publishes: one claim at a time, each published once. */
export class ClaimLoop {
  /** Why the last claim failed; undefined once one succeeds. */
  fault: Error | undefined;
  readonly #options: ClaimLoopOptions;
  readonly #doorbell: Doorbell;
  #claimId = randomUUID();
  #running: Promise<void> | undefined;
  #timer: NodeJS.Timeout | undefined;
  #wanted = false;
  #newcomers = false;
  #failures = 0;
  #closed = false;

  constructor(options: ClaimLoopOptions) {
    this.#options = options;
    const { client, log, pingMs = 30_000 } = options;
    this.#doorbell = new Doorbell({ headers: client.authorization, pingMs, log, onMail: () => this.claim() });
  }

  get doorbellConnected(): boolean {
    return this.#doorbell.connected;
  }

  /** Claims now, or once more after the claim under way. It never rejects: see `fault`. */
  claim(): Promise<void> {
    if (this.#closed) return Promise.resolve();
    this.#wanted = true;
    this.#running ??= this.#run();
    return this.#running;
  }

  announceNewcomers(): void {
    this.#newcomers = true;
    void this.claim();
  }

  /** Lets a claim under way publish, since the master already counts its jobs as sent. */
  async close(): Promise<void> {
    this.#closed = true;
    clearTimeout(this.#timer);
    this.#doorbell.close();
    await this.#running;
  }

  async #run(): Promise<void> {
    clearTimeout(this.#timer);
    let nextMs: number;
    do {
      this.#wanted = false;
      nextMs = await this.#claimOnce();
    } while (this.#wanted && !this.fault && !this.#closed);
    this.#running = undefined;
    if (!this.#closed && nextMs < Infinity) this.#timer = setTimeout(() => this.claim(), Math.min(nextMs, 2 ** 30));
  }

  /** Gives the time until the next claim is due without a ring. */
  async #claimOnce(): Promise<number> {
    const { client, subscribers, publish, log, pollMs = 5_000 } = this.#options;
    const newcomers = this.#newcomers;
    this.#newcomers = false;
    try {
      const reply = await client.claim({ claimId: this.#claimId, subscribers: subscribers(), newcomers });
      this.#claimId = randomUUID();
      for (const payload of reply.publishes) publish(Buffer.from(payload, 'base64'));
      this.#doorbell.listenAt(reply.doorbell);
      if (this.fault) log('the master answers again');
      this.fault = undefined;
      this.#failures = 0;
      return Math.min(reply.againInMs ?? Infinity, this.#doorbell.connected ? Infinity : jittered(pollMs));
    } catch (error) {
      this.#newcomers ||= newcomers;
      if (!this.#closed && this.fault?.message !== reasonOf(error)) log(`cannot claim jobs: ${reasonOf(error)}`);
      this.fault = error as Error;
      return backoffMs(++this.#failures, 200, error instanceof LinkRefused ? 60_000 : pollMs);
    }
  }
}
