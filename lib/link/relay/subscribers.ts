import type { Connection } from './connection.ts';

export interface Timing {
  /** A minion takes up to 14 s to subscribe again after a restart. */
  settleMs: number;
  /** Every salt-call subscribes too, and leaves sooner than this. */
  lastingMs: number;
}

export const TIMING: Timing = { settleMs: 15_000, lastingMs: 2_000 };

export interface SubscribersOptions extends Timing {
  /** How many there were before the restart. */
  expected: number;
  /** A publish can reach somebody again. */
  onReachable(): void;
  onNewcomers(): void;
  /** The count that a restart should wait for. */
  remember(count: number): void;
}

/** Who listens on the publish port, and when it is safe to claim jobs for them. */
export class Subscribers {
  readonly #options: SubscribersOptions;
  readonly #since = new Map<Connection, number>();
  readonly #newcomers = new Set<Connection>();
  #settling: NodeJS.Timeout | undefined;
  #review: NodeJS.Timeout | undefined;
  #remembering: NodeJS.Timeout | undefined;
  #closed = false;

  constructor(options: SubscribersOptions) {
    this.#options = options;
    if (options.expected > 0) this.#settling = setTimeout(() => this.#settle(), options.settleMs);
  }

  get count(): number {
    return this.#since.size;
  }

  /** None while minions are still coming back, since a publish that one of them misses is lost. */
  get reachable(): number {
    return this.#settling ? 0 : this.count;
  }

  add(connection: Connection): void {
    if (this.#since.has(connection)) return;
    this.#since.set(connection, performance.now());
    this.#newcomers.add(connection);
    this.#reviewLater();
    if (this.#settling) {
      if (this.count >= this.#options.expected) this.#settle();
      return;
    }
    this.#rememberSoon();
    if (this.count === 1) this.#options.onReachable();
  }

  remove(connection: Connection): void {
    if (!this.#since.delete(connection) || this.#closed) return;
    this.#newcomers.delete(connection);
    if (!this.#settling) this.#rememberSoon();
  }

  publish(payload: Buffer): void {
    const framed = new Map<unknown, Buffer>();
    for (const connection of this.#since.keys()) connection.publish(payload, framed);
  }

  close(): void {
    this.#closed = true;
    clearTimeout(this.#settling);
    clearTimeout(this.#review);
    if (this.#remembering) this.#remember();
  }

  /** It is a write to disk, so a crowd's arrival shares one. */
  #rememberSoon(): void {
    this.#remembering ??= setTimeout(() => this.#remember(), 250);
  }

  #remember(): void {
    clearTimeout(this.#remembering);
    this.#remembering = undefined;
    this.#options.remember(this.count);
  }

  #settle(): void {
    clearTimeout(this.#settling);
    this.#settling = undefined;
    this.#rememberSoon();
    if (this.count > 0) this.#options.onReachable();
  }

  /** One timer for all, so that a thousand newcomers make a few claims. */
  #reviewLater(): void {
    this.#review ??= setTimeout(() => {
      this.#review = undefined;
      const waiting = this.#newcomers.size;
      const cutoff = this.#settling ? -Infinity : performance.now() - 0.9 * this.#options.lastingMs;
      for (const connection of this.#newcomers) {
        if ((this.#since.get(connection) as number) <= cutoff) this.#newcomers.delete(connection);
      }
      if (this.#newcomers.size < waiting) this.#options.onNewcomers();
      if (this.#newcomers.size > 0) this.#reviewLater();
    }, this.#options.lastingMs);
  }
}
