/** Minions find their way back with the settings that docs/links.md recommends. */
import { readFileSync } from 'node:fs';
import { connect, type Socket } from 'node:net';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { startRelay } from '../../lib/link/relay/index.ts';
import vectors from '../link/fixtures/vectors.json' with { type: 'json' };
import { startMinion } from '../support/minion.ts';
import { freePort, tempDir, textOf, writeFiles } from '../support/processes.ts';
import { type Stack, startStack, waitFor } from '../support/stack.ts';
import { startTcpProxy } from '../support/tcp-proxy.ts';

const docs = readFileSync(new URL('../../docs/links.md', import.meta.url), 'utf8');
const recommended = (title) => parse(docs.match(new RegExp(`\`\`\`yaml\\n# ${title}\\n([^\`]+)`))[1]);
const SETTINGS = recommended('/etc/salt/minion.d/relay.conf');
/** The same check, made often enough for a test. */
const HURRIED = { ...SETTINGS, master_alive_interval: SETTINGS.master_alive_interval / 6 };

/** Stands in for DNS: the name in the docs resolves to the address in a file. */
const RESOLVER = `import pathlib, socket
real = socket.getaddrinfo
def resolve(host, *args, **kwargs):
    if host == "${SETTINGS.master}":
        host = pathlib.Path(__file__).with_name("address").read_text()
    return real(host, *args, **kwargs)
socket.getaddrinfo = resolve
`;

let stack: Stack;
beforeAll(async () => {
  stack = await startStack({ files: { master: { auto_accept: true } } });
});

/** A SUB socket that dials again as ZeroMQ does, and counts the bytes of its publishes. */
function plainSubscriber(port) {
  const { send, gets } = vectors.handshakes.publish;
  let socket: Socket | undefined;
  const dial = () => {
    socket = connect(port, '127.0.0.1').resume();
    socket.on('error', () => {}).on('close', () => socket && setTimeout(() => socket && dial(), 1000));
    socket.write(Buffer.from(send, 'hex'));
  };
  dial();
  onTestFinished(() => {
    socket.destroy();
    socket = undefined;
  });
  return { published: () => socket.bytesRead - gets.length / 2 };
}

async function inProcessRelay(name, options) {
  const token = textOf(await stack.tokenFile(name, '--relay')).trim();
  const relay = await startRelay({ endpoint: stack.endpoint, token, stateDir: tempDir(), ...options });
  onTestFinished(relay.close);
  return relay;
}

test('a proxy that drops idle connections keeps ours, and a job waits out a gap', async () => {
  const relay = await inProcessRelay('proxied', {
    host: '127.0.0.1',
    retPort: 0,
    publishPort: 0,
    tuning: { heartbeatMs: 500 },
  });
  const proxy = await startTcpProxy(relay.publishPort, { idleMs: 3000 });
  onTestFinished(proxy.close);
  const config = { ...SETTINGS, master: '127.0.0.1', publish_port: proxy.port, zmq_filtering: true };
  const minion = await startMinion(relay, { id: 'idle', config }).ready();
  onTestFinished(() => minion.stop());

  const { accepted, chunksUp } = proxy;
  await waitFor(() => proxy.chunksUp > chunksUp + 10);
  expect(proxy.accepted).toBe(accepted);
  expect(await stack.json('exec', 'idle', 'test.ping', '-t', '30')).toEqual({ idle: true });

  // With a neighbour still subscribed, the link takes its jobs as usual.
  const neighbour = plainSubscriber(relay.publishPort);
  await waitFor(() => neighbour.published() >= 0);
  proxy.refusing = true;
  proxy.cut();
  const { jid } = await stack.json('exec', 'idle', 'test.echo', 'late', '--async', '--wait-online', '5m');
  await waitFor(() => neighbour.published() > 100);
  const target = async () => (await stack.json('jobs', 'show', jid)).targets.idle;
  expect(await target()).toMatchObject({ status: 'queued' });
  proxy.refusing = false;
  await waitFor(async () => (await target()).return === 'late', { interval: 1000 });
});

test('twenty subscribers come back to a killed relay, then its minions follow its name or go to a standby', async () => {
  const healthPort = await freePort();
  const relay = await stack.startRelay('site', { args: ['--health-port', `${healthPort}`] });
  const dns = tempDir({ 'sitecustomize.py': RESOLVER, address: '127.0.0.1' });
  const common = { ...HURRIED, publish_port: relay.publishPort };
  const standby = { ...recommended('With a standby relay'), master: ['127.0.0.1', '127.0.0.2'] };
  const minions = Object.entries({ zeromq: {}, tcp: { transport: 'tcp' }, standby }).map(([id, config]) =>
    startMinion(relay, { id, config: { ...common, ...config }, env: { PYTHONPATH: dns } }),
  );
  const plain = Array.from({ length: 17 }, () => plainSubscriber(relay.publishPort));
  await Promise.all(minions.map((minion) => minion.ready()));
  const ping = () => stack.json('exec', '-L', 'zeromq,tcp,standby', 'test.ping', '-t', '90', '--wait-online', '90s');

  await relay.kill();
  await relay.start();
  const subscribers = async () => (await (await fetch(`http://127.0.0.1:${healthPort}`)).json()).subscribers;
  expect(await ping()).toEqual({ zeromq: true, tcp: true, standby: true });
  expect(await subscribers()).toBeGreaterThanOrEqual(20);
  expect(plain.filter((subscriber) => subscriber.published() > 100)).toHaveLength(17);

  await inProcessRelay('moved', { host: '127.0.0.2', retPort: relay.retPort, publishPort: relay.publishPort });
  writeFiles(dns, { address: '127.0.0.2' });
  await relay.kill();
  expect(await ping()).toEqual({ zeromq: true, tcp: true, standby: true });
}, 240_000);
