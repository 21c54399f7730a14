/** What the master needs from AWS. The fault simulation implements the same interfaces in memory. */
import type { QueueName, SecretName } from '../manifest.ts';

export interface Key {
  readonly pk: string;
  readonly sk: string;
}

export interface Row extends Key {
  /** Random, and new with every write. */
  readonly rev: string;
  readonly format: number;
  readonly body: Uint8Array;
  readonly dueShard?: string;
  readonly dueAt?: number;
  readonly ttl?: number;
}

/** What has to be in the table for a write to go ahead: this revision, or no live row. With none, anything. */
export type Condition = { readonly rev: string } | { readonly absentAt: number };

export interface Range {
  /** Bounds on the sort key, both included. */
  readonly from?: string;
  readonly to?: string;
  readonly descending?: boolean;
  readonly limit?: number;
}

/** Every read but `due` is consistent. */
export interface Table {
  get(key: Key): Promise<Row | undefined>;
  getMany(keys: readonly Key[]): Promise<(Row | undefined)[]>;
  query(pk: string, range?: Range): Promise<Row[]>;
  /** False if the condition did not hold. */
  put(row: Row, condition?: Condition): Promise<boolean>;
  delete(key: Key, rev?: string): Promise<boolean>;
  /** Adds to a counter, which starts at 0, and gives its new value. */
  add(key: Key, amount: number): Promise<number>;
  /** From the due index, which may lag; the earliest first. */
  due(shard: string, until: number, limit: number): Promise<(Key & { readonly dueAt: number })[]>;
}

export interface Bucket {
  get(key: string): Promise<Buffer | undefined>;
  has(key: string): Promise<boolean>;
  put(key: string, body: Uint8Array): Promise<void>;
  delete(key: string): Promise<void>;
  /** In the order of their keys. */
  list(prefix: string, limit: number): Promise<string[]>;
  presignGet(key: string): Promise<string>;
  presignPut(key: string, bytes: number): Promise<string>;
}

export interface QueueMessage {
  readonly body: string;
  readonly delaySeconds: number;
}

export interface Queues {
  send(queue: QueueName, messages: readonly QueueMessage[]): Promise<void>;
}

/** Not cached: each call is billed, so callers keep what they read. */
export interface Secrets {
  read(name: SecretName): Promise<Record<string, string>>;
  write(name: SecretName, value: Record<string, string>): Promise<void>;
}

export interface Doorbell {
  readonly url: string;
  /** False if the connection is gone. */
  post(connection: string, text: string): Promise<boolean>;
}

export interface Functions {
  /** Calls one of the operator's own Lambda functions with a JSON text. `failed` means that the function threw. */
  invoke(name: string, payload: string, signal?: AbortSignal): Promise<{ failed: boolean; payload: string }>;
}
