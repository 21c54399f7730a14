import pMap from 'p-map';
import type { Key, Range, Row, Table } from '../../aws/ports.ts';
import type { Loose } from '../../salt/value.ts';
import { pack, unpackPlain } from '../../salt/wire/msgpack.ts';
import { Unavailable } from '../errors.ts';
import { type Clock, type Randomness, randomId } from '../master.ts';
import type { Keyring } from './keyring.ts';
import { ALL_SHARDS, type Item, type Kind, shardOf } from './kind.ts';

export const ITEM_FORMAT = 1;

/** The partition of the due index that lists work which ran out of attempts. */
export const FAILED_SHARD = 'failed';

const MAX_CONFLICTS = 12;

export interface Stored<T> {
  readonly item: T;
  readonly rev: string;
}

/** What `update` should do: store this item, remove it, or (`undefined`) leave it. */
export type Change<T> = T | 'remove' | undefined;

/** Sealed items, each written whole and on condition that it is still the one that was read. */
export class Store {
  readonly #keyring: Keyring;
  readonly #world: Clock & Randomness;

  constructor(
    readonly table: Table,
    keyring: Keyring,
    world: Clock & Randomness,
  ) {
    this.#keyring = keyring;
    this.#world = world;
  }

  get<T extends Item, Id>(kind: Kind<T, Id>, id: Id): Promise<Stored<T> | undefined> {
    return this.getAt<T>(kind.key(id));
  }

  async getAt<T extends Item>(key: Key): Promise<Stored<T> | undefined> {
    return this.#open<T>(await this.table.get(key));
  }

  async getMany<T extends Item, Id>(kind: Kind<T, Id>, ids: readonly Id[]): Promise<(Stored<T> | undefined)[]> {
    const rows = await this.table.getMany(ids.map((id) => kind.key(id)));
    return rows.map((row) => this.#open<T>(row));
  }

  /** Two items of different kinds in one call. */
  async getBoth<A extends Item, IdA, B extends Item, IdB>(
    [kindA, idA]: [Kind<A, IdA>, IdA],
    [kindB, idB]: [Kind<B, IdB>, IdB],
  ): Promise<[Stored<A> | undefined, Stored<B> | undefined]> {
    const [a, b] = await this.table.getMany([kindA.key(idA), kindB.key(idB)]);
    return [this.#open<A>(a), this.#open<B>(b)];
  }

  async query<T extends Item, Id>(kind: Kind<T, Id>, partition: string | number, range?: Range): Promise<Stored<T>[]> {
    const found: Stored<T>[] = [];
    const { limit = Number.POSITIVE_INFINITY, descending } = range ?? {};
    // Expired rows count towards DynamoDB's limit, and a page of them must not hide the live ones behind it.
    for (let bounds = range, skip: string | undefined; ; ) {
      const rows = await this.table.query(`${kind.name}#${partition}`, bounds);
      for (const row of rows) {
        const stored = row.sk === skip ? undefined : this.#open<T>(row);
        if (stored) found.push(stored);
      }
      skip = rows.at(-1)?.sk;
      if (found.length >= limit || rows.length < (bounds?.limit ?? limit)) return found.slice(0, range?.limit);
      bounds = { ...range, ...(descending ? { to: skip } : { from: skip }), limit: Math.max(limit, 500) };
    }
  }

  /** Expired rows count towards the limit, so `last` is the sort key to go on from if the page was full. */
  async page<T extends Item, Id>(
    kind: Kind<T, Id>,
    partition: string | number,
    range: Range & { limit: number },
  ): Promise<{ items: Stored<T>[]; last: string | undefined }> {
    const rows = await this.table.query(`${kind.name}#${partition}`, range);
    return { items: rows.flatMap((row) => this.#open<T>(row) ?? []), last: rows[range.limit - 1]?.sk };
  }

  /** For a kind whose partition is a shard. The range applies to each shard. */
  async queryShards<T extends Item, Id>(kind: Kind<T, Id>, range?: Range, shards = ALL_SHARDS): Promise<Stored<T>[]> {
    return (await pMap(shards, (shard) => this.query(kind, shard, range), { concurrency: 8 })).flat();
  }

  /** Stores the item unless there is one already. */
  create<T extends Item, Id>(kind: Kind<T, Id>, item: T): Promise<Stored<T> | undefined> {
    return this.replace(kind, undefined, item);
  }

  /** Gives the item that is there afterwards: this one, or an earlier one. */
  async ensure<T extends Item, Id>(kind: Kind<T, Id>, item: T): Promise<Stored<T>> {
    const stored = (await this.create(kind, item)) ?? (await this.getAt<T>(kind.keyOf(item)));
    return stored ?? this.ensure(kind, item);
  }

  /** Stores the item if `before` is still what the table holds. */
  async replace<T extends Item, Id>(
    kind: Kind<T, Id>,
    before: Stored<T> | undefined,
    item: T,
  ): Promise<Stored<T> | undefined> {
    const row = this.#row(kind, item);
    const written = await this.table.put(row, before ? { rev: before.rev } : { absentAt: this.#world.now() });
    return written ? { item, rev: row.rev } : undefined;
  }

  /** Stores the item whatever was there. Only for items whose last writer may win. */
  async put<T extends Item, Id>(kind: Kind<T, Id>, item: T): Promise<Stored<T>> {
    const row = this.#row(kind, item);
    await this.table.put(row);
    return { item, rev: row.rev };
  }

  remove<T extends Item, Id>(kind: Kind<T, Id>, before: Stored<T>): Promise<boolean> {
    return this.table.delete(kind.keyOf(before.item), before.rev);
  }

  /**
   * Reads, decides and writes, again and again until no other writer came between, so `decide` must be pure. Gives
   * what the table holds afterwards. `known` saves the first read.
   */
  async update<T extends Item, Id>(
    kind: Kind<T, Id>,
    id: Id,
    decide: (item: T | undefined) => Change<T>,
    known?: { stored: Stored<T> | undefined },
  ): Promise<Stored<T> | undefined> {
    let before = known ? known.stored : await this.get(kind, id);
    for (let conflicts = 0; conflicts < MAX_CONFLICTS; conflicts++) {
      const change = decide(before?.item);
      if (change === undefined || change === before?.item) return before;
      if (change === 'remove') {
        if (!before || (await this.remove(kind, before))) return undefined;
      } else {
        const after = await this.replace(kind, before, change);
        if (after) return after;
      }
      if (conflicts > 1) await this.#world.sleep(this.#world.random() * 10 * conflicts);
      before = await this.get(kind, id);
    }
    throw new Unavailable(`too many writers are changing one ${kind.name} item`);
  }

  #row<T extends Item, Id>(kind: Kind<T, Id>, item: T): Row {
    const key = kind.keyOf(item);
    const body = this.#keyring.seal(pack(item as Loose), placeOf(key));
    const row = { ...key, rev: randomId(this.#world), format: ITEM_FORMAT, body };
    if (item.dueAt !== undefined) {
      if (!kind.queue) throw new Error(`a ${kind.name} item cannot be due, as its kind names no queue`);
      const dueShard = item.work?.failed ? FAILED_SHARD : `${kind.queue}#${shardOf(placeOf(key))}`;
      return { ...row, dueShard, dueAt: Math.ceil(item.dueAt) };
    }
    return item.expiresAt === undefined ? row : { ...row, ttl: Math.ceil(item.expiresAt / 1000) };
  }

  #open<T>(row: Row | undefined): Stored<T> | undefined {
    // DynamoDB may take days to remove an expired item.
    if (!row || (row.ttl !== undefined && row.ttl * 1000 <= this.#world.now())) return undefined;
    if (row.format > ITEM_FORMAT)
      throw new Error(`${placeOf(row)} was written by a newer Saltern (format ${row.format})`);
    return { item: unpackPlain(this.#keyring.unseal(row.body, placeOf(row))) as T, rev: row.rev };
  }
}

function placeOf({ pk, sk }: Key): string {
  return `${pk}/${sk}`;
}
