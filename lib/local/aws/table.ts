import type { RequestListener } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import dynalite from 'dynalite';
import { Level } from 'level';
import { TABLE } from '../../manifest.ts';
import { StateError } from '../files.ts';
import { callEmulator } from './emulator.ts';

export const TABLE_NAME = 'saltern';

export interface LocalTable {
  readonly listener: RequestListener;
  /** Does what DynamoDB's time to live does, which dynalite lacks. */
  expire(now: number): Promise<void>;
}

type Key = Record<string, { S: string }>;

// dynalite reads LevelDB at least twice in each call, and handing a read to a thread costs more than the read.
Level.prototype.get = async function (this: Level, key: string) {
  if (this.status === 'opening') await this.open({ passive: true });
  return this.getSync(key);
} as Level['get'];

// dynalite ends a query with `return`, which Level's iterators lack. Each one left open pins LevelDB's old tables in memory.
const { values } = Level.prototype;
Level.prototype.values = function (this: Level, options = {}) {
  const iterator = values.call(this, options);
  return Object.assign(iterator, { return: () => iterator.close() });
} as Level['values'];

export async function openTable(path: string): Promise<LocalTable> {
  const server = dynalite({ path, createTableMs: 0 });
  const listener: RequestListener = (request, response) => server.emit('request', request, response);
  const call = <Output>(operation: string, input: object = {}): Promise<Output> =>
    callEmulator(listener, `DynamoDB_20120810.${operation}`, { TableName: TABLE_NAME, ...input });

  const isReady = async (): Promise<boolean> =>
    (await call<{ Table: { TableStatus: string } }>('DescribeTable')).Table.TableStatus === 'ACTIVE';

  await call('CreateTable', definition()).catch(unless('ResourceInUseException'));
  for (let attempt = 0; !(await isReady()); attempt++) {
    // dynalite activates a new table on a timer, and never does if it was killed first.
    if (attempt === 1000)
      throw new StateError(`the first start was cut short. Remove ${path}, which holds no data yet`);
    await sleep(5);
  }

  async function expire(now: number): Promise<void> {
    const expired = '#ttl < :now';
    const terms = {
      ExpressionAttributeNames: { '#ttl': TABLE.timeToLive },
      ExpressionAttributeValues: { ':now': { N: String(Math.floor(now / 1000)) } },
    };
    let start: Key | undefined;
    do {
      const page = await call<{ Items: Key[]; LastEvaluatedKey?: Key }>('Scan', {
        ...terms,
        FilterExpression: expired,
        ProjectionExpression: `${TABLE.partitionKey}, ${TABLE.sortKey}`,
        ExclusiveStartKey: start,
      });
      for (const Key of page.Items) {
        await call('DeleteItem', { ...terms, Key, ConditionExpression: expired }).catch(
          unless('ConditionalCheckFailedException'),
        );
      }
      start = page.LastEvaluatedKey;
    } while (start);
  }

  return { listener, expire };
}

function definition(): object {
  const schema = ({ partitionKey, sortKey }: { partitionKey: string; sortKey: string }): object[] => [
    { AttributeName: partitionKey, KeyType: 'HASH' },
    { AttributeName: sortKey, KeyType: 'RANGE' },
  ];
  const { dueIndex } = TABLE;
  return {
    BillingMode: 'PAY_PER_REQUEST',
    AttributeDefinitions: [TABLE.partitionKey, TABLE.sortKey, dueIndex.partitionKey]
      .map((name): object => ({ AttributeName: name, AttributeType: 'S' }))
      .concat({ AttributeName: dueIndex.sortKey, AttributeType: 'N' }),
    KeySchema: schema(TABLE),
    GlobalSecondaryIndexes: [
      { IndexName: dueIndex.name, KeySchema: schema(dueIndex), Projection: { ProjectionType: 'KEYS_ONLY' } },
    ],
  };
}

function unless(name: string): (error: Error) => void {
  return (error) => {
    if (error.name !== name) throw error;
  };
}
