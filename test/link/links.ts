/** Starts either kind of link, and plays a minion's sockets. */
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { onTestFinished, vi } from 'vitest';
import { connectorFiles, writeFiles } from '../../lib/link/connector/install.ts';
import { startRelay } from '../../lib/link/relay/index.ts';
import { freePort } from '../support/processes.ts';
import { saltBin } from '../support/tools.ts';
import vectors from './fixtures/vectors.json' with { type: 'json' };
import { FINGER, TOKEN } from './scripted-master.ts';

export const hex = (text) => Buffer.from(text, 'hex');
export const until = (check, timeout = 20_000) => vi.waitUntil(check, { timeout, interval: 10 });

export async function relayFor(master, dir, options = {}) {
  const lines = [];
  const relay = await startRelay({
    endpoint: master.endpoint,
    token: TOKEN,
    stateDir: dir,
    host: '127.0.0.1',
    retPort: 0,
    publishPort: 0,
    log: (line) => lines.push(line),
    ...options,
  });
  return { ...relay, log: () => lines.join('\n') };
}

export async function connectorFor(master, dir, { env, ...more } = {}) {
  const ports = { retPort: await freePort(), publishPort: await freePort() };
  const settings = { ...ports, endpoint: master.endpoint, token: TOKEN, ...more };
  writeFiles(connectorFiles({ configDir: dir, settings, masterFinger: FINGER, moduleDirs: [] }), dir);
  const read = (name) => readFileSync(join(dir, name), 'utf8');
  await promisify(execFile)(
    saltBin('python'),
    ['-Bm', 'saltern_connector', join(dir, 'state'), join(dir, 'log'), 'web'],
    {
      cwd: join(dir, 'saltern'),
      env: { ...env },
    },
  );
  await until(() => read('log').includes('started'));
  const pid = Number(read('state/pid'));
  return { ...ports, log: () => read('log'), close: () => process.kill(pid) };
}

/** A plain socket that keeps what it gets. */
export async function dial(port) {
  const socket = connect({ port, host: '127.0.0.1', noDelay: true });
  onTestFinished(() => socket.destroy());
  let chunks = [];
  let size = 0;
  socket.on('error', () => {});
  socket.on('data', (chunk) => {
    chunks.push(chunk);
    size += chunk.length;
  });
  await once(socket, 'connect');
  async function take(count) {
    while (size < count) await once(socket, 'data');
    const all = Buffer.concat(chunks);
    chunks = [all.subarray(count)];
    size -= count;
    return all.subarray(0, count);
  }
  return { socket, take };
}

export function frame(body) {
  const header = Buffer.alloc(9, 0);
  header.writeUInt8(2);
  header.writeUInt32BE(body.length, 5);
  return Buffer.concat([header, body]);
}

/** A ZeroMQ REQ socket on the request port, or a SUB socket on the publish port. */
export async function zeromq(link, port) {
  const peer = await dial(port === 'request' ? link.retPort : link.publishPort);
  peer.socket.write(hex(vectors.handshakes[port].send));
  await peer.take(vectors.handshakes[port].gets.length / 2);
  async function next() {
    const [flags] = await peer.take(1);
    const body = await peer.take(flags & 2 ? (await peer.take(8)).readUInt32BE(4) : (await peer.take(1))[0]);
    return flags & 5 ? next() : body;
  }
  const send = (envelope) => peer.socket.write(Buffer.concat([hex('0100'), frame(envelope)]));
  function ask(envelope) {
    send(envelope);
    return next();
  }
  return { ...peer, next, send, ask };
}
