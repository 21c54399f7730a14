/** What a stack has asked of AWS, counted as AWS would bill it. */
import type { AwsCall } from '../../lib/aws/client.ts';

export type Counts = Record<string, number>;

export interface Usage {
  /** By function. */
  invocations: Counts;
  /** By `service.Operation`. */
  calls: Counts;
  readUnits: number;
  /** By partition key. Those of the due index start with `due:`. */
  writeUnits: Counts;
  /** Of the API's replies, headers included. */
  replyBytes: number;
}

type Attributes = Record<string, { S?: string; N?: string; B?: Uint8Array }>;

interface Input {
  Key?: Attributes;
  Item?: Attributes;
  RequestItems?: Record<string, { Keys: Attributes[] }>;
  ExpressionAttributeValues?: Attributes;
}

export function add(counts: Counts, name: string, amount = 1): void {
  counts[name] = (counts[name] ?? 0) + amount;
}

export function total(counts: Counts, prefix = ''): number {
  return Object.entries(counts).reduce((sum, [name, count]) => (name.startsWith(prefix) ? sum + count : sum), 0);
}

export function storeCalls({ calls }: Pick<Usage, 'calls'>): number {
  return total(calls, 'dynamodb.') + total(calls, 's3.');
}

function noUsage(): Usage {
  return { invocations: {}, calls: {}, readUnits: 0, writeUnits: {}, replyBytes: 0 };
}

function bytesOf(item: Attributes): number {
  return Object.entries(item).reduce((sum, [name, { S, N, B }]) => sum + name.length + (S ?? N ?? B ?? '').length, 0);
}

const units = (bytes: number, unit: number): number => Math.max(1, Math.ceil(bytes / unit));

/** It sees requests only, so it errs upwards: a refused write counts in full, and a query as reading its whole range. */
export class Meter {
  usage = noUsage();
  readonly #partitions = new Map<string, Map<string, { bytes: number; dueShard: string | undefined }>>();

  /** Gives the usage since the last call. */
  take(): Usage {
    const { usage } = this;
    this.usage = noUsage();
    return usage;
  }

  count({ service, operation, input }: AwsCall): void {
    add(this.usage.calls, `${service}.${operation}`);
    if (service !== 'dynamodb') return;
    const { Key, Item, RequestItems = {}, ExpressionAttributeValues = {} } = input as Input;
    if (operation === 'Query') this.#query(ExpressionAttributeValues);
    else if (operation === 'GetItem') this.#read([Key ?? {}]);
    else if (operation === 'BatchGetItem') this.#read(Object.values(RequestItems).flatMap(({ Keys }) => Keys));
    else this.#write(Item ?? Key ?? {}, Item);
  }

  #read(keys: Attributes[]): void {
    for (const { pk, sk } of keys) {
      this.usage.readUnits += units(this.#partitions.get(pk?.S ?? '')?.get(sk?.S ?? '')?.bytes ?? 0, 4096);
    }
  }

  #query({ ':pk': pk, ':from': from, ':to': to }: Attributes): void {
    let bytes = 0;
    for (const [sk, row] of this.#partitions.get(pk?.S ?? '') ?? []) {
      if (sk >= (from?.S ?? sk) && sk <= (to?.S ?? sk)) bytes += row.bytes;
    }
    this.usage.readUnits += units(bytes, 4096);
  }

  #write(key: Attributes, item: Attributes | undefined): void {
    const [pk, sk] = [key.pk?.S ?? '', key.sk?.S ?? ''];
    const rows = this.#partitions.get(pk) ?? new Map();
    const before = rows.get(sk);
    const after = item && { bytes: bytesOf(item), dueShard: item.dueShard?.S };
    add(this.usage.writeUnits, pk, units(Math.max(before?.bytes ?? 0, after?.bytes ?? 0), 1024));
    // Moving an entry of the index is a removal and an insertion.
    for (const row of [before, after]) if (row?.dueShard) add(this.usage.writeUnits, `due:${row.dueShard}`);
    if (after) this.#partitions.set(pk, rows.set(sk, after));
    else rows.delete(sk);
  }
}
