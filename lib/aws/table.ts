import {
  type AttributeValue,
  BatchGetItemCommand,
  DeleteItemCommand,
  DynamoDBClient,
  GetItemCommand,
  PutItemCommand,
  QueryCommand,
  type QueryCommandInput,
  UpdateItemCommand,
} from '@aws-sdk/client-dynamodb';
import pMap from 'p-map';
import { TABLE } from '../manifest.ts';
import { announcer, CLIENT_OPTIONS, isAwsError } from './client.ts';
import type { Condition, Key, Range, Row, Table } from './ports.ts';

type Attributes = Record<string, AttributeValue>;

const BATCH_GET_KEYS = 100;
const MAX_BATCH_ROUNDS = 8;

const call = announcer('dynamodb');

/** Every request calls DynamoDB, and the SDK takes more of its CPU time than Saltern's own code does. */
function leanClient(): DynamoDBClient {
  const client = new DynamoDBClient({ ...CLIENT_OPTIONS, cacheMiddleware: true });
  for (const name of ['getUserAgentMiddleware', 'loggerMiddleware']) client.middlewareStack.remove(name);
  return client;
}

export class DynamoTable implements Table {
  readonly #client = leanClient();
  readonly #name: string;

  constructor(name: string) {
    this.#name = name;
  }

  async get(key: Key): Promise<Row | undefined> {
    const input = call('GetItem', { TableName: this.#name, Key: keyAttributes(key), ConsistentRead: true });
    const { Item } = await this.#client.send(new GetItemCommand(input));
    return Item && rowOf(Item);
  }

  async getMany(keys: readonly Key[]): Promise<(Row | undefined)[]> {
    const distinct = [...new Map(keys.map((key) => [identity(key), keyAttributes(key)])).values()];
    const batches: Attributes[][] = [];
    while (distinct.length > 0) batches.push(distinct.splice(0, BATCH_GET_KEYS));
    const rows = (await pMap(batches, (batch) => this.#getBatch(batch), { concurrency: 8 })).flat();
    const found = new Map(rows.map((row) => [identity(row), row]));
    return keys.map((key) => found.get(identity(key)));
  }

  async #getBatch(batch: Attributes[]): Promise<Row[]> {
    const rows: Row[] = [];
    let keys = batch;
    for (let stalled = 0; keys.length > 0; ) {
      const input = call('BatchGetItem', { RequestItems: { [this.#name]: { Keys: keys, ConsistentRead: true } } });
      const { Responses, UnprocessedKeys } = await this.#client.send(new BatchGetItemCommand(input));
      rows.push(...(Responses?.[this.#name] ?? []).map(rowOf));
      const left = UnprocessedKeys?.[this.#name]?.Keys ?? [];
      if (left.length === keys.length) {
        if (++stalled > MAX_BATCH_ROUNDS) throw new Error('DynamoDB keeps throttling a batch of reads');
        await new Promise((resolve) => setTimeout(resolve, Math.random() * 20 * 2 ** stalled));
      }
      keys = left;
    }
    return rows;
  }

  async query(pk: string, { from, to, descending = false, limit }: Range = {}): Promise<Row[]> {
    const bounds =
      from && to ? ' AND sk BETWEEN :from AND :to' : from ? ' AND sk >= :from' : to ? ' AND sk <= :to' : '';
    const items = await this.#pages(limit, {
      KeyConditionExpression: `pk = :pk${bounds}`,
      ExpressionAttributeValues: {
        ':pk': { S: pk },
        ...(from && { ':from': { S: from } }),
        ...(to && { ':to': { S: to } }),
      },
      ScanIndexForward: !descending,
      ConsistentRead: true,
    });
    return items.map(rowOf);
  }

  async due(shard: string, until: number, limit: number): Promise<(Key & { dueAt: number })[]> {
    const items = await this.#pages(limit, {
      IndexName: TABLE.dueIndex.name,
      KeyConditionExpression: 'dueShard = :shard AND dueAt <= :until',
      ExpressionAttributeValues: { ':shard': { S: shard }, ':until': { N: String(until) } },
    });
    return items.map(({ pk, sk, dueAt }) => ({ pk: pk?.S ?? '', sk: sk?.S ?? '', dueAt: Number(dueAt?.N) }));
  }

  async #pages(limit: number | undefined, query: Omit<QueryCommandInput, 'TableName'>): Promise<Attributes[]> {
    const items: Attributes[] = [];
    let start: Attributes | undefined;
    do {
      const Limit = limit && limit - items.length;
      const input = call('Query', { TableName: this.#name, ...query, ExclusiveStartKey: start, Limit });
      const page = await this.#client.send(new QueryCommand(input));
      for (const item of page.Items ?? []) items.push(item);
      start = page.LastEvaluatedKey;
    } while (start && items.length !== limit);
    return items;
  }

  put(row: Row, condition?: Condition): Promise<boolean> {
    const input = call('PutItem', {
      TableName: this.#name,
      Item: attributesOf(row),
      ...(condition && conditionOf(condition, row.rev)),
    });
    return held(this.#client.send(new PutItemCommand(input)));
  }

  delete(key: Key, rev?: string): Promise<boolean> {
    const input = call('DeleteItem', {
      TableName: this.#name,
      Key: keyAttributes(key),
      ...(rev && { ConditionExpression: 'rev = :rev', ExpressionAttributeValues: { ':rev': { S: rev } } }),
    });
    return held(this.#client.send(new DeleteItemCommand(input)));
  }

  async add(key: Key, amount: number): Promise<number> {
    const input = call('UpdateItem', {
      TableName: this.#name,
      Key: keyAttributes(key),
      UpdateExpression: 'ADD tally :amount',
      ExpressionAttributeValues: { ':amount': { N: String(amount) } },
      ReturnValues: 'UPDATED_NEW',
    });
    const { Attributes } = await this.#client.send(new UpdateItemCommand(input));
    return Number(Attributes?.tally?.N);
  }
}

/** The SDK repeats a write whose reply was lost, so finding this very revision there counts as success. */
function conditionOf(condition: Condition, rev: string) {
  if ('rev' in condition) {
    return {
      ConditionExpression: 'rev = :before OR rev = :rev',
      ExpressionAttributeValues: { ':before': { S: condition.rev }, ':rev': { S: rev } } as Attributes,
    };
  }
  return {
    ConditionExpression: 'attribute_not_exists(pk) OR #ttl <= :now OR rev = :rev',
    ExpressionAttributeNames: { '#ttl': TABLE.timeToLive },
    ExpressionAttributeValues: { ':now': { N: String(Math.floor(condition.absentAt / 1000)) }, ':rev': { S: rev } },
  };
}

async function held(write: Promise<unknown>): Promise<boolean> {
  try {
    await write;
    return true;
  } catch (error) {
    if (isAwsError(error, 'ConditionalCheckFailedException')) return false;
    throw error;
  }
}

function identity({ pk, sk }: Key): string {
  return `${pk.length}:${pk}${sk}`;
}

function keyAttributes({ pk, sk }: Key): Attributes {
  return { pk: { S: pk }, sk: { S: sk } };
}

function attributesOf(row: Row): Attributes {
  return {
    ...keyAttributes(row),
    rev: { S: row.rev },
    format: { N: String(row.format) },
    body: { B: row.body },
    ...(row.dueShard !== undefined && { dueShard: { S: row.dueShard }, dueAt: { N: String(row.dueAt) } }),
    ...(row.ttl !== undefined && { ttl: { N: String(row.ttl) } }),
  };
}

function rowOf({ pk, sk, rev, format, body, dueShard, dueAt, ttl }: Attributes): Row {
  if (!pk?.S || !sk?.S || !rev?.S || !body?.B) throw new Error(`the item ${pk?.S}/${sk?.S} was not written by Saltern`);
  return {
    pk: pk.S,
    sk: sk.S,
    rev: rev.S,
    format: Number(format?.N),
    body: body.B,
    ...(dueShard?.S && { dueShard: dueShard.S, dueAt: Number(dueAt?.N) }),
    ...(ttl && { ttl: Number(ttl.N) }),
  };
}
