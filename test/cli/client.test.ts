import { createHash, createHmac } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, test, vi } from 'vitest';
import { connect } from '../../lib/cli/client.ts';
import { findMaster } from '../../lib/cli/connection.ts';
import { DOWNLOAD_KEY_HEADER, sealDownload } from '../../lib/master/operator/download.ts';
import { pack, unpackPlain } from '../../lib/salt/wire/msgpack.ts';

const state = mkdtempSync(join(tmpdir(), 'saltern-cli-'));
let endpoint: string;
let requests = [];
let replies = [];

const server = createServer(async (request, response) => {
  requests.push({ url: request.url, headers: request.headers, body: await buffer(request) });
  replies.shift()(response);
});
const answer = (data) => (response) =>
  response.writeHead(200, { 'content-type': 'application/msgpack' }).end(pack(data));
const fail = (status, body) => (response) => response.writeHead(status).end(JSON.stringify(body));
const drop = (response) => response.destroy();

beforeAll(async () => {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  endpoint = `http://127.0.0.1:${server.address().port}`;
  writeFileSync(join(state, 'local.json'), JSON.stringify({ endpoint, secret: 'open-sesame' }));
});
beforeEach(() => {
  requests = [];
  const environment = {
    AWS_ACCESS_KEY_ID: 'AKIDEXAMPLE',
    AWS_SECRET_ACCESS_KEY: 'dummy-secret',
    AWS_SESSION_TOKEN: 'dummy-session',
    AWS_REGION: 'eu-west-2',
    AWS_PROFILE: undefined,
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_ENDPOINT_URL: endpoint,
    SALTERN_STATE: join(state, 'none'),
  };
  for (const [name, value] of Object.entries(environment)) vi.stubEnv(name, value);
});
afterEach(() => vi.unstubAllEnvs());
afterAll(() => {
  server.close();
  rmSync(state, { recursive: true });
});

async function call(path, ...script) {
  replies = script;
  return (await connect({ state })).call(path, { id: 'web1' });
}

describe('a call', () => {
  test("carries msgpack and the local stack's secret", async () => {
    expect(await call('read/keys', answer({ ok: true }))).toEqual({ ok: true });
    expect(requests[0]).toMatchObject({
      url: '/v1/operator/read/keys',
      headers: { authorization: 'Bearer open-sesame' },
    });
    expect(unpackPlain(requests[0].body)).toEqual({ id: 'web1' });
  });

  test('fetches a large reply from the bucket, without the secret', async () => {
    const headers = { 'x-saltern-download': `${endpoint}/big?s=1`, [DOWNLOAD_KEY_HEADER]: 'key' };
    const elsewhere = (response) => response.writeHead(200, headers).end();
    const sealed = (response) => response.end(sealDownload(pack([1]), 'key'));
    expect(await call('read/job', elsewhere, sealed)).toEqual([1]);
    expect(requests[1].url).toBe('/big?s=1');
    expect(requests[1].headers.authorization).toBeUndefined();
  });

  test('that reads is repeated after a fault', async () => {
    expect(await call('read/keys', fail(503, {}), drop, answer(1))).toBe(1);
  });

  test('that writes is repeated when throttled, but never when it may have run', async () => {
    expect(await call('run/publish', fail(429, {}), answer(1))).toBe(1);
    await expect(call('run/publish', fail(500, { error: 'broken' }), answer(1))).rejects.toMatchObject({
      message: 'broken',
      hint: expect.stringContaining('may have taken effect'),
    });
    await expect(call('run/publish', drop, answer(1))).rejects.toMatchObject({
      hint: expect.stringContaining('may have taken effect'),
    });
    expect(requests).toHaveLength(4);
  });

  test('says which policy is missing, and when the endpoint is no master', async () => {
    await expect(call('keys/accept', fail(403, { message: 'Forbidden' }))).rejects.toMatchObject({
      exitStatus: 2,
      hint: expect.stringContaining('"keys"'),
    });
    await expect(call('read/keys', (response) => response.end('<html>'))).rejects.toThrow('not as a Saltern master');
  });
});

describe('finding the master', () => {
  test('a flag beats the environment', async () => {
    vi.stubEnv('SALTERN_ENDPOINT', 'https://localhost:1');
    expect((await findMaster({ state })).endpoint).toBe(endpoint);
    expect((await findMaster({})).endpoint).toBe('https://localhost:1');
    await expect(findMaster({ state: '' })).rejects.toThrow('cannot be empty');
  });

  test('with none, the error says how to start one', async () => {
    await expect(findMaster({})).rejects.toMatchObject({
      exitStatus: 2,
      hint: expect.stringContaining('saltern local'),
    });
  });

  test("--stack reads the stack's Endpoint", async () => {
    const outputs = '<member><OutputKey>Endpoint</OutputKey><OutputValue>https://localhost:1/</OutputValue></member>';
    const result = `<DescribeStacksResult><Stacks><member><Outputs>${outputs}</Outputs></member></Stacks></DescribeStacksResult>`;
    replies = [(response) => response.end(`<DescribeStacksResponse>${result}</DescribeStacksResponse>`)];
    expect((await findMaster({ stack: 'Fleet' })).endpoint).toBe('https://localhost:1');
    expect(String(requests[0].body)).toContain('StackName=Fleet');
  });
});

describe('SigV4', () => {
  /** Written from AWS's description of the algorithm, over the request as the server received it. */
  function expectedAuthorization({ url, headers, body }, region) {
    const sha256 = (data) => createHash('sha256').update(data).digest('hex');
    const hmac = (key, data) => createHmac('sha256', key).update(data).digest();
    const names = ['content-type', 'host', 'x-amz-content-sha256', 'x-amz-date', 'x-amz-security-token'];
    const signed = names.map((name) => `${name}:${headers[name]}\n`).join('');
    const canonical = ['POST', url, '', signed, names.join(';'), sha256(body)].join('\n');
    const scope = [headers['x-amz-date'].slice(0, 8), region, 'execute-api', 'aws4_request'];
    const text = ['AWS4-HMAC-SHA256', headers['x-amz-date'], scope.join('/'), sha256(canonical)].join('\n');
    const signature = hmac(scope.reduce(hmac, 'AWS4dummy-secret'), text).toString('hex');
    return `AWS4-HMAC-SHA256 Credential=AKIDEXAMPLE/${scope.join('/')}, SignedHeaders=${names.join(';')}, Signature=${signature}`;
  }

  test('an independent signer agrees with what was sent', async () => {
    replies = [answer(1)];
    await (await connect({ endpoint: `${endpoint}/stage/` })).call('run/publish', { arg: Buffer.from([0xff, 0]) });
    expect(requests[0].url).toBe('/stage/v1/operator/run/publish');
    expect(requests[0].headers.authorization).toBe(expectedAuthorization(requests[0], 'eu-west-2'));
  });

  test("the region in API Gateway's host name beats the environment", async () => {
    const url = new URL('https://abc.execute-api.ap-south-1.example/v1/operator/read/keys');
    const { authorize } = await findMaster({ endpoint: url.origin });
    expect((await authorize(url, {}, Buffer.alloc(0))).authorization).toContain('/ap-south-1/execute-api/');
  });
});
