/** AWS in memory, with a clock that only the test moves. The master's own code runs on it unchanged. */
import { createHash } from 'node:crypto';
import type { Bucket, Condition, Key, Range, Row, Table } from '../../lib/aws/ports.ts';
import type { Services } from '../../lib/aws/services.ts';
import type { QueueName } from '../../lib/manifest.ts';
import type { Master } from '../../lib/master/master.ts';
import { Keyring } from '../../lib/master/store/keyring.ts';
import { Store } from '../../lib/master/store/store.ts';
import { keyPair } from './simulated-minion.ts';

/** Numbers from 0 up to 1, the same for the same seed. */
export function seeded(seed: number | string) {
  let state = createHash('sha256').update(String(seed)).digest().readUInt32BE();
  return () => {
    state = (state + 0x9e3779b9) | 0;
    let mixed = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
    mixed = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97);
    return ((mixed ^ (mixed >>> 15)) >>> 0) / 2 ** 32;
  };
}

const MAX_ITEM_BYTES = 400 * 1024;

export class MemoryTable implements Table {
  readonly partitions = new Map<string, Map<string, Row>>();
  readonly dueRows = new Map<string, Row>();
  readonly #tallies = new Map<string, number>();

  peek({ pk, sk }: Key) {
    return this.partitions.get(pk)?.get(sk);
  }

  rows() {
    return [...this.partitions.values()].flatMap((rows) => [...rows.values()]);
  }

  async get(key: Key) {
    return this.peek(key);
  }

  async getMany(keys: readonly Key[]) {
    return keys.map((key) => this.peek(key));
  }

  async query(pk: string, { from, to, descending, limit }: Range = {}) {
    const rows = [...(this.partitions.get(pk)?.values() ?? [])]
      .filter(({ sk }) => (!from || sk >= from) && (!to || sk <= to))
      .sort((a, b) => (a.sk < b.sk === !descending ? -1 : 1));
    return rows.slice(0, limit);
  }

  async put(row: Row, condition?: Condition) {
    if (row.body.length > MAX_ITEM_BYTES || row.sk === '' || Buffer.byteLength(row.sk) > 1024) {
      throw new Error(`DynamoDB would refuse the item ${row.pk}/${row.sk}`);
    }
    const before = this.peek(row);
    const isAbsent = (at: number) => !before || (before.ttl !== undefined && before.ttl <= Math.floor(at / 1000));
    if (
      condition &&
      before?.rev !== row.rev &&
      !('rev' in condition ? before?.rev === condition.rev : isAbsent(condition.absentAt))
    ) {
      return false;
    }
    this.partitions.set(row.pk, (this.partitions.get(row.pk) ?? new Map()).set(row.sk, row));
    if (row.dueShard) this.dueRows.set(`${row.pk} ${row.sk}`, row);
    else this.dueRows.delete(`${row.pk} ${row.sk}`);
    return true;
  }

  async delete(key: Key, rev?: string) {
    if (rev && this.peek(key)?.rev !== rev) return false;
    this.partitions.get(key.pk)?.delete(key.sk);
    this.dueRows.delete(`${key.pk} ${key.sk}`);
    this.#tallies.delete(`${key.pk} ${key.sk}`);
    return true;
  }

  async add({ pk, sk }: Key, amount: number) {
    const tally = (this.#tallies.get(`${pk} ${sk}`) ?? 0) + amount;
    this.#tallies.set(`${pk} ${sk}`, tally);
    return tally;
  }

  async due(shard: string, until: number, limit: number) {
    const rows = [...this.dueRows.values()].filter((row) => row.dueShard === shard && row.dueAt <= until);
    return rows
      .sort((a, b) => a.dueAt - b.dueAt)
      .slice(0, limit)
      .map(({ pk, sk, dueAt }) => ({ pk, sk, dueAt }));
  }

  /** As DynamoDB's own removal of expired items, which comes late. */
  expire(before: number) {
    for (const row of this.rows()) if (row.ttl !== undefined && row.ttl * 1000 < before) this.delete(row);
  }
}

export class MemoryBucket implements Bucket {
  readonly objects = new Map<string, Buffer>();

  async get(key: string) {
    return this.objects.get(key);
  }

  async has(key: string) {
    return this.objects.has(key);
  }

  async put(key: string, body: Uint8Array) {
    this.objects.set(key, Buffer.from(body));
  }

  async delete(key: string) {
    this.objects.delete(key);
  }

  async list(prefix: string, limit: number) {
    return [...this.objects.keys()]
      .filter((key) => key.startsWith(prefix))
      .sort()
      .slice(0, limit);
  }

  /** The "URL" is the key. */
  async presignGet(key: string) {
    return key;
  }

  async presignPut(key: string) {
    return key;
  }
}

export interface Message {
  queue: QueueName;
  body: string;
  at: number;
}

export class FakeAws {
  now = Date.UTC(2026, 0, 5);
  tickMs = 60_000;
  reachable = true;
  readonly table = new MemoryTable();
  readonly bucket = new MemoryBucket();
  /** A short master key is there from the start, since making one takes longer than most tests. */
  readonly secrets = {
    root: { secret: 'the root secret of a test' },
    masterKey: { privateKey: keyPair(99).privateKey.export({ type: 'pkcs1', format: 'pem' }).toString() },
    credentials: {},
  } as Record<string, Record<string, string>>;
  messages: Message[] = [];
  /** By connection: what to do on a ring. */
  readonly doorbells = new Map<string, () => void>();
  /** The operator's Lambda functions, by name. */
  readonly functions = new Map<string, (payload: string) => { failed: boolean; payload: string }>();
  /** Every call, such as `table.get`. */
  calls: string[] = [];
  readonly logs: object[] = [];
  readonly metrics: { name: string; value: number }[] = [];
  readonly random: () => number;

  constructor(seed: number | string = 1) {
    this.random = seeded(seed);
  }

  services(): Services {
    const plain: Services = {
      table: this.table,
      bucket: this.bucket,
      queues: {
        send: async (queue, messages) => {
          for (const { body, delaySeconds } of messages) {
            if (!Number.isInteger(delaySeconds) || delaySeconds < 0 || delaySeconds > 900)
              throw new Error('SQS would refuse that delay');
            this.messages.push({ queue, body, at: this.now + delaySeconds * 1000 });
          }
        },
      },
      secrets: {
        read: async (name) => ({ ...this.secrets[name] }),
        write: async (name, value) => void Object.assign(this.secrets, { [name]: { ...value } }),
      },
      doorbell: {
        url: 'ws://127.0.0.1/doorbell',
        post: async (connection) => {
          this.doorbells.get(connection)?.();
          return this.doorbells.has(connection);
        },
      },
      functions: { invoke: async (name, payload) => this.functions.get(name)(payload) },
    };
    return intercepted(plain, (name, call, args) => {
      if (!(name === 'table.getMany' && (args[0] as unknown[]).length === 0)) this.calls.push(name);
      return call();
    });
  }

  skip(ms: number) {
    this.now += Math.ceil(ms);
  }

  /** One Lambda environment: it has caches of its own. */
  master(services = this.services(), sleep = async (ms: number) => this.skip(ms)): Master {
    const aws = this;
    const keyring = new Keyring(this.secrets.root.secret);
    const world = {
      now: () => this.now,
      sleep,
      random: this.random,
      randomBytes: (size: number) => Buffer.from(Array.from({ length: size }, () => this.random() * 256)),
    };
    const log = (level: string) => (message: string, fields?: object) =>
      void this.logs.push({ level, message, ...fields });
    const { table, ...others } = services;
    return {
      ...others,
      ...world,
      keyring,
      store: new Store(table, keyring, world),
      get tickMs() {
        return aws.tickMs;
      },
      log: { info: log('info'), warn: log('warn'), error: log('error') },
      metric: (name, value) => void this.metrics.push({ name, value }),
      isReachable: async () => this.reachable,
    };
  }
}

/** The same services, with each call passed through `around`. */
export function intercepted(
  services: Services,
  around: (name: string, call: () => Promise<unknown>, args: unknown[]) => Promise<unknown>,
): Services {
  const wrap = (name: string, service: object) =>
    new Proxy(service, {
      get: (target, key: string) =>
        typeof target[key] === 'function'
          ? (...args: unknown[]) => around(`${name}.${key}`, () => target[key](...args), args)
          : target[key],
    });
  return Object.fromEntries(
    Object.entries(services).map(([name, service]) => [name, wrap(name, service)]),
  ) as unknown as Services;
}

export function fakeMaster(seed?: number) {
  const aws = new FakeAws(seed);
  return { aws, master: aws.master() };
}
