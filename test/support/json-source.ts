/** An HTTP source of pillar data on loopback, whose answer a test can change. */
import { once } from 'node:events';
import { createServer } from 'node:http';

export async function startJsonSource(body = '{}') {
  const server = createServer((request, response) => {
    source.requests.push({ url: request.url, headers: request.headers });
    response.writeHead(source.status, { 'content-type': 'application/json', ...source.headers }).end(source.body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const host = `127.0.0.1:${server.address().port}`;
  const source = {
    host,
    url: `http://${host}`,
    status: 200,
    headers: {},
    body,
    requests: [],
    stop: () => new Promise((resolve) => server.close(resolve).closeAllConnections()),
  };
  return source;
}
