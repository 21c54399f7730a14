import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { HttpPool } from '../../lib/link/http.ts';
import { LINK_ROUTES } from '../../lib/link/protocol.ts';
import { ConnectedMinion } from '../support/connector.ts';
import { tempDir, textOf } from '../support/processes.ts';
import { type Stack, startStack, waitFor } from '../support/stack.ts';
import { startTcpProxy } from '../support/tcp-proxy.ts';
import { hasSalt } from '../support/tools.ts';

const out = tempDir();
const files = {
  master: { auto_accept: true },
  'pillar/top.sls': "base: {'*': [motd]}",
  'pillar/motd.sls': 'motd: hello {{ grains.id }}',
  'salt/top.sls': "base: {'*': [motd]}",
  'salt/motd.sls': `${out}/{{ grains.id }}:\n  file.managed:\n    - source: salt://motd.j2\n    - template: jinja`,
  'salt/motd.j2': '{{ pillar.motd }}',
};

let stack: Stack;
let token: string;
let web: ConnectedMinion;
const connected = (options) => new ConnectedMinion(options).install(stack.endpoint, token);
const exec = (id, ...call) => stack.json('exec', id, ...call, '-t', '60');
const answers = async ({ id }) => expect(await exec(id, 'test.ping')).toEqual({ [id]: true });

async function appliesHighstate({ id }) {
  expect(Object.values((await exec(id, 'state.apply'))[id])).toMatchObject([{ result: true }]);
  expect(textOf(join(out, id)).trim()).toBe(`hello ${id}`);
}

async function survivesKilledConnector(minion) {
  const pid = minion.connectorPid();
  process.kill(pid, 'SIGKILL');
  await waitFor(() => minion.connectorPid() !== pid);
  await answers(minion);
}

/** The stack's API, but its doorbell is reached through a proxy that a test can cut. */
async function startFront() {
  const http = new HttpPool();
  const front = createServer(async (request, response) => {
    const { method, url, headers } = request;
    const reply = await http.send({ method, url: stack.endpoint + url, headers, body: await buffer(request) });
    if (url === LINK_ROUTES.claim && reply.status === 200) {
      const claim = JSON.parse(reply.body);
      const url = new URL(claim.doorbell);
      front.doorbell ??= await startTcpProxy(Number(url.port));
      url.port = front.doorbell.port;
      response.end(JSON.stringify({ ...claim, doorbell: url }));
    } else response.writeHead(reply.status, reply.headers).end(reply.body);
  });
  await once(front.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    front.close().closeAllConnections();
    front.doorbell?.close();
  });
  return front;
}

beforeAll(async () => {
  stack = await startStack({ files });
  token = await stack.tokenFile('hosts');
  web = await connected({ id: 'web' });
});
afterAll(() => web.remove());

describe('a minion with the connector and no relay', () => {
  test('runs salt-call with no daemon, and the daemon then shares that connector', async () => {
    expect(await web.json('pillar.get', 'motd', 'unmask=True')).toBe('hello web');
    const pid = web.connectorPid();
    await web.start().ready();
    await appliesHighstate(web);
    expect(await web.json('cp.get_file_str', 'salt://motd.j2')).toBe('{{ pillar.motd }}');
    expect(web.connectorPid()).toBe(pid);
  });

  test('takes a job sent while its daemon restarts', async () => {
    await web.stop();
    const ping = answers(web);
    await web.start().ready();
    await ping;
  });

  test('gets a new connector when its own is killed', () => survivesKilledConnector(web));

  test('takes jobs after a restart of the stack', async () => {
    const pid = web.connectorPid();
    await stack.restart();
    await answers(web);
    expect(web.connectorPid()).toBe(pid);
  });

  test('returns 8 MB whole', async () => {
    const { web: text } = await exec('web', 'cmd.run', 'seq 1 1200000');
    expect(text === Array.from({ length: 1_200_000 }, (_, index) => index + 1).join('\n')).toBe(true);
  });

  test('picks up a new installation without a restart', async () => {
    const pid = web.connectorPid();
    await web.install(stack.endpoint, token);
    await waitFor(() => web.connectorPid() !== pid);
    await answers(web);
  });

  test('takes jobs while its WebSocket is down, and opens another', async () => {
    const front = await startFront();
    const other = await new ConnectedMinion({ id: 'other' }).install(`http://127.0.0.1:${front.address().port}`, token);
    onTestFinished(() => other.remove());
    await other.start().ready();
    await answers(other);
    front.doorbell.refusing = true;
    front.doorbell.cut();
    await answers(other);
    front.doorbell.refusing = false;
    await waitFor(() => front.doorbell.accepted === 2);
    await answers(other);
  });

  test('does not sign in when another minion’s key is deleted', async () => {
    const signIns = async () =>
      (await stack.json('events', 'salt/auth')).filter(({ data }) => data.id === 'web').length;
    const before = await signIns();
    expect(before).toBeGreaterThan(0);
    await stack.ok('key', '-y', '-d', 'other');
    await answers(web);
    expect(await signIns()).toBe(before);
  });
});

test('the minion’s own log says that its token is refused', async () => {
  const minion = new ConnectedMinion({ id: 'stranger' });
  onTestFinished(() => minion.remove());
  await minion.install(stack.endpoint, join(tempDir({ token: 'wrong' }), 'token'));
  const [line] = await minion.start().logged(/Sign-in attempt failed: .*/);
  expect(line).toMatch(/Saltern refused this request: .*token/);
});

for (const line of ['3006', '3007']) {
  test.skipIf(!hasSalt(line))(`Salt ${line} applies a highstate, runs salt-call and replaces a connector`, async () => {
    const minion = await connected({ id: `salt-${line}`, line });
    onTestFinished(() => minion.remove());
    await minion.start().ready();
    await appliesHighstate(minion);
    expect(await minion.json('pillar.get', 'motd')).toBe(`hello salt-${line}`);
    await survivesKilledConnector(minion);
  });
}
