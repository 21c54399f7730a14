import { expect, test } from 'vitest';
import { keyPairs } from '../../bench/load/keys.ts';
import { summary } from '../../bench/rig/summary.ts';
import { Meter } from '../../bench/rig/usage.ts';
import { parsePublicKey, verifyX931 } from '../../lib/salt/wire/rsa.ts';

const key = (pk: string, sk = 'a') => ({ pk: { S: pk }, sk: { S: sk } });
const body = (bytes: number) => ({ body: { B: Buffer.alloc(bytes) } });

function metered(...calls: [string, object][]) {
  const meter = new Meter();
  for (const [operation, input] of calls) meter.count({ service: 'dynamodb', operation, input });
  return meter.take();
}

test('a write costs a unit for each kilobyte of the larger of the old and the new item', () => {
  const { writeUnits } = metered(
    ['PutItem', { Item: { ...key('job#1'), ...body(2500) } }],
    ['PutItem', { Item: { ...key('job#1'), ...body(10) } }],
    ['DeleteItem', { Key: key('job#1') }],
  );
  expect(writeUnits).toEqual({ 'job#1': 3 + 3 + 1 });
});

test('entering, moving in and leaving the due index are writes to its partition', () => {
  const due = { Item: { ...key('page#1'), dueShard: { S: 'reactor#3' } } };
  const usage = metered(['PutItem', due], ['PutItem', due], ['PutItem', { Item: key('page#1') }]);
  expect(summary(usage).kinds['due index']).toEqual({ keys: 1, units: 1 + 2 + 1, hottestUnits: 4 });
});

test('a batch of reads is rounded up item by item, and a query as a whole', () => {
  const puts = ['a', 'b', 'c'].map((sk) => ['PutItem', { Item: { ...key('p', sk), ...body(1500) } }] as const);
  const batch = { RequestItems: { table: { Keys: [key('p', 'a'), key('p', 'b'), key('absent')] } } };
  const query = (bounds: object) => ({ ExpressionAttributeValues: { ':pk': { S: 'p' }, ...bounds } });
  expect(metered(...puts, ['BatchGetItem', batch]).readUnits).toBe(3);
  expect(metered(...puts, ['Query', query({})]).readUnits).toBe(2);
  expect(metered(...puts, ['Query', query({ ':from': { S: 'b' } })]).readUnits).toBe(1);
});

test("the load's keys are distinct and work as RSA-2048 keys", () => {
  const pairs = keyPairs(6);
  expect(new Set(pairs.map(({ pem }) => pem)).size).toBe(6);
  for (const { pem, tok } of pairs) {
    const { object } = parsePublicKey(pem);
    expect([object.asymmetricKeyDetails.modulusLength, verifyX931(object, 'salt', tok)]).toEqual([2048, true]);
  }
});
