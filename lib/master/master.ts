import type { Bucket, Doorbell, Functions, Queues, Secrets } from '../aws/ports.ts';
import type { MetricName } from '../manifest.ts';
import type { Keyring } from './store/keyring.ts';
import type { Store } from './store/store.ts';

/** Ids, states and counts only: never a value from a pillar, a job or a credential. */
export type LogFields = Record<string, string | number | boolean | undefined>;

export interface Log {
  info(message: string, fields?: LogFields): void;
  warn(message: string, fields?: LogFields): void;
  error(message: string, fields?: LogFields): void;
}

export interface Clock {
  /** Milliseconds since the epoch, as every time in the master is. */
  now(): number;
  sleep(ms: number): Promise<void>;
}

export interface Randomness {
  /** From 0 up to 1, for jitter. */
  random(): number;
  randomBytes(size: number): Buffer;
}

/** All that a feature may reach outside itself. One lives as long as a Lambda environment does. */
export interface Master extends Clock, Randomness {
  readonly store: Store;
  readonly keyring: Keyring;
  readonly bucket: Bucket;
  readonly queues: Queues;
  readonly secrets: Secrets;
  readonly doorbell: Doorbell;
  readonly functions: Functions;
  readonly log: Log;
  /** The time between two runs of a scheduled function. */
  readonly tickMs: number;
  metric(name: MetricName, value: number): void;
  /** Whether a claim, a sign-in and a request would each get through API Gateway to a working handler now. */
  isReachable(): Promise<boolean>;
}

/** State that one environment keeps between requests, such as a cache. Two masters in one process never share it. */
export function perMaster<T>(create: (master: Master) => T): (master: Master) => T {
  const states = new WeakMap<Master, T>();
  return (master) => {
    if (!states.has(master)) states.set(master, create(master));
    return states.get(master) as T;
  };
}

export function randomId(source: Randomness): string {
  return source.randomBytes(12).toString('hex');
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
