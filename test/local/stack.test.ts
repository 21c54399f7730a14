/** The local stack through the real SDK, with handlers that only report what they were given. */
import { once } from 'node:events';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { ApiGatewayManagementApi } from '@aws-sdk/client-apigatewaymanagementapi';
import { DynamoDB } from '@aws-sdk/client-dynamodb';
import { GetObjectCommand, PutObjectCommand, S3 } from '@aws-sdk/client-s3';
import { SecretsManager } from '@aws-sdk/client-secrets-manager';
import { SQS } from '@aws-sdk/client-sqs';
import { getSignedUrl } from '@aws-sdk/s3-request-presigner';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { WebSocket } from 'ws';
import { startLocalStack } from '../../lib/local/index.ts';
import { invoker } from '../../lib/local/lambda.ts';
import { StateDirectory } from '../../lib/local/state.ts';
import { tempDir } from '../support/processes.ts';
import { waitFor } from '../support/wait.ts';

const dir = tempDir();
const seen = [];
let answer = (_event): unknown => ({ statusCode: 200 });
let state: StateDirectory;
let stack: Awaited<ReturnType<typeof startLocalStack>>;

const eventsOf = (name: string) => seen.filter((each) => each.name === name).map(({ event }) => event);
const post = (path: string, body: string | Buffer, headers = {}) =>
  fetch(stack.endpoint + path, { method: 'POST', body, headers });
const s3 = (options = {}) => new S3({ forcePathStyle: true, requestChecksumCalculation: 'WHEN_REQUIRED', ...options });
const Bucket = 'saltern';
const TableName = 'saltern';

beforeAll(async () => {
  vi.spyOn(console, 'error').mockImplementation(() => {});
  state = await StateDirectory.open(dir);
  const invoke = invoker(async (name) => async (event) => {
    seen.push({ name, event });
    return answer(event);
  });
  stack = await startLocalStack(state, { tickSeconds: 60, invoke });
});

afterAll(() => stack.stop());

describe('the state directory', () => {
  test('is private, and refused while in use', async () => {
    for (const name of ['local.json', 'secrets.json', 'table', 'bucket']) {
      expect(statSync(join(dir, name)).mode & 0o077).toBe(0);
    }
    await expect(StateDirectory.open(dir)).rejects.toThrow('in use by another');
  });

  test('is named when damaged, without quoting it', async () => {
    const opened = StateDirectory.open(tempDir({ 'local.json': '{"secret": "hunter2' }));
    await expect(opened).rejects.toThrow(/local\.json is damaged: it is not JSON$/);
  });
});

describe('the emulators', () => {
  test('refuse a caller who knows only the key id', async () => {
    const credentials = { accessKeyId: process.env.AWS_ACCESS_KEY_ID, secretAccessKey: 'guess' };
    const denied = { name: 'AccessDenied' };
    await expect(new DynamoDB({ credentials }).scan({ TableName })).rejects.toMatchObject(denied);
    await expect(new SQS({ credentials }).listQueues()).rejects.toMatchObject(denied);
    await expect(new SecretsManager({ credentials }).getSecretValue({ SecretId: 'root' })).rejects.toMatchObject(
      denied,
    );
    await expect(s3({ credentials }).listObjectsV2({ Bucket })).rejects.toMatchObject(denied);
  });

  test('keep objects under any key, and list them in pages', async () => {
    const keys = ['values/../é & <b>', 'values/a', 'values/b c+d'];
    for (const Key of [...keys, 'releases/x']) await s3().putObject({ Bucket, Key, Body: Key });
    const first = await s3().listObjectsV2({ Bucket, Prefix: 'values/', MaxKeys: 2 });
    const rest = await s3().listObjectsV2({
      Bucket,
      Prefix: 'values/',
      ContinuationToken: first.NextContinuationToken,
    });
    expect([...first.Contents, ...rest.Contents].map(({ Key }) => Key)).toEqual(keys);
    expect(await (await s3().getObject({ Bucket, Key: keys[0] })).Body.transformToString()).toBe(keys[0]);
    expect(await s3().headObject({ Bucket, Key: 'values/a' })).toMatchObject({ ContentLength: 8 });

    await s3().deleteObject({ Bucket, Key: 'values/a' });
    await expect(s3().getObject({ Bucket, Key: 'values/a' })).rejects.toMatchObject({ name: 'NoSuchKey' });
    await expect(s3().headObject({ Bucket, Key: 'values/a' })).rejects.toMatchObject({ name: 'NotFound' });
  });

  test('hold a presigned URL to its key, length, checksum and time', async () => {
    const object = { Bucket, Key: 'transfers/one' };
    const put = async (url: string, body: string) => (await fetch(url, { method: 'PUT', body })).status;
    const url = await getSignedUrl(s3(), new PutObjectCommand({ ...object, ContentLength: 5 }));
    expect(await put(url, 'longer')).toBe(403);
    expect(await put(url.replace('/one', '/two'), 'hello')).toBe(403);
    expect(await put(url, 'hello')).toBe(200);
    expect(await put(await getSignedUrl(new S3({ forcePathStyle: true }), new PutObjectCommand(object)), 'x')).toBe(
      400,
    );

    const get = async (options = {}) => fetch(await getSignedUrl(s3(), new GetObjectCommand(object), options));
    expect(await (await get()).text()).toBe('hello');
    expect((await get({ expiresIn: 60, signingDate: new Date(Date.now() - 62_000) })).status).toBe(403);
  });

  test('let one of two writers of a secret version win', async () => {
    const secrets = new SecretsManager();
    const put = (SecretString: string) =>
      secrets.putSecretValue({ SecretId: 'masterKey', SecretString, ClientRequestToken: 'v'.repeat(32) });
    const results = await Promise.allSettled([put('"a"'), put('"b"')]);
    expect(results.filter(({ status }) => status === 'rejected')).toMatchObject([
      { reason: { name: 'ResourceExistsException' } },
    ]);
    const { SecretString } = await secrets.getSecretValue({ SecretId: 'masterKey' });
    expect(SecretString).toBe(results[0].status === 'fulfilled' ? '"a"' : '"b"');
  });
});

describe('the HTTP API', () => {
  test('passes bytes in base64 and JSON as text, and decodes the reply', async () => {
    answer = () => ({ statusCode: 202, headers: { 'retry-after': '1' }, body: '/wA=', isBase64Encoded: true });
    const reply = await post('/v1/minion', Buffer.from([0xff, 1]));
    expect([reply.status, reply.headers.get('retry-after')]).toEqual([202, '1']);
    expect(Buffer.from(await reply.arrayBuffer())).toEqual(Buffer.from([0xff, 0]));
    expect(eventsOf('minion').at(-1)).toMatchObject({
      routeKey: 'POST /v1/minion',
      body: '/wE=',
      isBase64Encoded: true,
    });

    await post('/v1/link/claim', '{"é":1}', { 'Content-Type': 'application/json' });
    expect(eventsOf('link').at(-1)).toMatchObject({ pathParameters: { action: 'claim' }, body: '{"é":1}' });
  });

  test("wants the state directory's secret from an operator", async () => {
    expect((await post('/v1/operator/read/keys', '', { authorization: 'Bearer guess' })).status).toBe(403);
    expect(eventsOf('operator')).toEqual([]);
    await post('/v1/operator/read/keys', '', { authorization: `Bearer ${state.saved.secret}` });
    expect(eventsOf('operator')[0].requestContext.authorizer.iam.userArn).toMatch(/^local:./);
  });

  test("keeps AWS's limits, and serves the next request", async () => {
    answer = () => ({ statusCode: 200 });
    expect((await post('/v1/nothing', '')).status).toBe(404);
    expect((await post('/v1/minion', Buffer.alloc(4.6 * 2 ** 20))).status).toBe(413);
    expect((await post('/v1/minion', '', { big: 'x'.repeat(10_300) })).status).toBe(431);
    expect((await post('/v1/minion', Buffer.alloc(4 * 2 ** 20))).status).toBe(200);
    answer = () => ({ statusCode: 200, body: 'x'.repeat(6 * 2 ** 20) });
    expect((await post('/v1/minion', '')).status).toBe(500);
  });
});

describe('the WebSocket API', () => {
  test('connects, answers, takes posts, refuses binary and reports the end', async () => {
    answer = ({ body }) => ({ statusCode: 200, body: body && `re: ${body}` });
    const socket = new WebSocket(process.env.SALTERN_DOORBELL_URL, { headers: { Authorization: 'Bearer x' } });
    await once(socket, 'open');
    const { headers, requestContext } = eventsOf('link').at(-1);
    expect([requestContext.routeKey, headers.Authorization]).toEqual(['$connect', 'Bearer x']);
    socket.send('ping');
    expect(String((await once(socket, 'message'))[0])).toBe('re: ping');

    const api = new ApiGatewayManagementApi({ endpoint: process.env.SALTERN_DOORBELL_URL.replace('ws', 'http') });
    const ring = () => api.postToConnection({ ConnectionId: requestContext.connectionId, Data: 'ring' });
    expect(String((await Promise.all([once(socket, 'message'), ring()]))[0][0])).toBe('ring');

    socket.send(Buffer.from('binary'));
    expect((await once(socket, 'close'))[0]).toBe(1003);
    await waitFor(() => eventsOf('link').at(-1).requestContext.routeKey === '$disconnect');
    await expect(ring()).rejects.toMatchObject({ name: 'GoneException' });
  });

  test('refuses the handshake when the function does', async () => {
    answer = () => ({ statusCode: 401 });
    const [error] = await once(new WebSocket(process.env.SALTERN_DOORBELL_URL), 'error');
    expect(error.message).toContain('401');
  });
});

describe('the triggers', () => {
  test('a poller deletes only the records that did not fail', async () => {
    const sqs = new SQS({ useQueueUrlAsEndpoint: false });
    const QueueUrl = process.env.SALTERN_REACTOR_QUEUE_URL;
    answer = ({ Records }) => ({
      batchItemFailures: Records.filter(({ body }) => body === 'bad').map((each) => ({
        itemIdentifier: each.messageId,
      })),
    });
    await sqs.sendMessageBatch({ QueueUrl, Entries: ['good', 'bad'].map((Id) => ({ Id, MessageBody: Id })) });
    const records = () => eventsOf('reactor').flatMap(({ Records }) => Records);
    await waitFor(() => records().length === 2);
    await waitFor(async () => {
      const { Attributes } = await sqs.getQueueAttributes({ QueueUrl, AttributeNames: ['All'] });
      return Attributes.ApproximateNumberOfMessagesNotVisible === '1';
    });
    const ReceiptHandle = records().find(({ body }) => body === 'bad').receiptHandle;
    await sqs.changeMessageVisibility({ QueueUrl, ReceiptHandle, VisibilityTimeout: 0 });
    await waitFor(() => records().length === 3);
    expect(records()[2]).toMatchObject({ body: 'bad', attributes: { ApproximateReceiveCount: '2' } });
    await expect(sqs.sendMessage({ QueueUrl, MessageBody: 'x', DelaySeconds: 901 })).rejects.toThrow('0 to 900');
  });

  test('schedules run at once and then at each tick, and expired items go', async () => {
    const table = new DynamoDB();
    const now = Math.floor(Date.now() / 1000);
    for (const [pk, ttl] of Object.entries({ old: now - 5, fresh: now + 500 })) {
      await table.putItem({ TableName, Item: { pk: { S: pk }, sk: { S: '-' }, ttl: { N: `${ttl}` } } });
    }
    answer = () => undefined;
    void stack.startSchedules();
    await waitFor(() => ['reaper', 'rotation', 'sweep'].every((name) => eventsOf(name).length === 1));
    stack.setTick(0.05);
    await waitFor(() => eventsOf('sweep').length > 3);
    await waitFor(async () => (await table.scan({ TableName })).Count === 1);
    expect((await table.scan({ TableName })).Items[0].pk.S).toBe('fresh');
  });

  test("a function is cut off at the manifest's timeout", async () => {
    vi.useFakeTimers({ toFake: ['setTimeout'] });
    const outcome = invoker(async () => () => new Promise(() => {}))('auth', {}).catch(String);
    await vi.advanceTimersByTimeAsync(10_000);
    vi.useRealTimers();
    expect(await outcome).toContain('auth timed out after 10 s');
  });
});
