import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { isApiWorking } from '../../../lib/master/http/reach.ts';

test.each([
  ['none', true],
  ['/v1/health', false],
  ['/v1/auth', false],
  ['/v1/link/claim', false],
])('with the broken route %s, the API counts as working: %s', async (broken, working) => {
  const server = createServer(({ url, method }, reply) => {
    reply.writeHead(url === broken ? 500 : method === 'GET' ? 200 : 401, { connection: 'close' }).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  expect(await isApiWorking(`http://127.0.0.1:${(server.address() as AddressInfo).port}`)).toBe(working);
});
