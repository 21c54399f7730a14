import { Level } from 'level';
import { expect, test, vi } from 'vitest';
import { callEmulator } from '../../lib/local/aws/emulator.ts';
import { openTable, TABLE_NAME } from '../../lib/local/aws/table.ts';
import { tempDir } from '../support/processes.ts';

test.each([1, 100])('a query with a limit of %d closes its iterator', async (Limit) => {
  const { listener } = await openTable(tempDir());
  const call = (operation: string, input: object) =>
    callEmulator(listener, `DynamoDB_20120810.${operation}`, { TableName: TABLE_NAME, ...input });
  for (let n = 0; n < 40; n++) await call('PutItem', { Item: { pk: { S: 'a' }, sk: { S: `${n}` } } });

  const values = vi.spyOn(Level.prototype, 'values');
  const query = { KeyConditionExpression: 'pk = :pk', ExpressionAttributeValues: { ':pk': { S: 'a' } }, Limit };
  expect(await call('Query', query)).toMatchObject({ Count: Math.min(Limit, 40) });
  const iterator = values.mock.results[0].value;
  values.mockRestore();
  await vi.waitFor(() => expect(iterator.next()).rejects.toMatchObject({ code: 'LEVEL_ITERATOR_NOT_OPEN' }));
});
