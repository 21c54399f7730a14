import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { expect, onTestFinished, test } from 'vitest';
import { fetchMasterFinger } from '../../../lib/link/connector/install.ts';
import { pack, unpack } from '../../../lib/salt/wire/msgpack.ts';
import { tempDir } from '../../support/processes.ts';
import { connectorFor, until, zeromq } from '../links.ts';
import { FINGER, startScriptedMaster } from '../scripted-master.ts';

const SEALED = pack({ enc: 'aes' });

async function privateMaster(name = 'DNS:localhost') {
  const dir = tempDir();
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert -subj /CN=test';
  execFileSync('openssl', [...request.split(' '), '-addext', `subjectAltName=${name}`], { cwd: dir, stdio: 'ignore' });
  const [key, cert] = ['key', 'cert'].map((file) => readFileSync(join(dir, file), 'utf8'));
  const master = await startScriptedMaster({ tls: { key, cert } });
  onTestFinished(master.close);
  return { master, ca: cert };
}

async function ask(master, settings) {
  const connector = await connectorFor(master, tempDir(), settings);
  onTestFinished(connector.close);
  return (await zeromq(connector, 'request')).ask(SEALED);
}

async function startProxy() {
  const logins = [];
  const server = createServer().on('connect', (request, client) => {
    logins.push(atob(request.headers['proxy-authorization'].slice('Basic '.length)));
    client.write('HTTP/1.1 200 OK\r\n\r\n');
    pipeline(client, connect(new URL(`http://${request.url}`).port, '127.0.0.1'), client, () => {});
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return { logins, url: `http://salt:p%40ss@127.0.0.1:${server.address().port}` };
}

test('sends nothing to a master whose certificate is unknown, or is for another name', async () => {
  const unknown = await privateMaster();
  expect(unpack(await ask(unknown.master))).toMatch(/is not trusted: self.signed/);
  await expect(fetchMasterFinger({ endpoint: unknown.master.endpoint })).rejects.toThrow(/self.signed/);
  const other = await privateMaster('DNS:other.invalid');
  expect(unpack(await ask(other.master, { ca: other.ca }))).toMatch(/is not trusted: Hostname mismatch/);
  expect([...unknown.master.calls, ...other.master.calls]).toEqual([]);
}, 30_000);

test('reaches a private CA’s master and its doorbell through HTTPS_PROXY, unless NO_PROXY names it', async () => {
  const { master, ca } = await privateMaster();
  const proxy = await startProxy();
  expect(await ask(master, { ca, env: { HTTPS_PROXY: proxy.url, NO_PROXY: 'localhost' } })).toEqual(SEALED);
  await until(() => master.doorbells.size === 1);
  expect(proxy.logins).toEqual([]);

  expect(await ask(master, { ca, env: { HTTPS_PROXY: proxy.url } })).toEqual(SEALED);
  await until(() => master.doorbells.size === 2);
  expect(proxy.logins.slice(0, 2)).toEqual(['salt:p@ss', 'salt:p@ss']);

  proxy.logins.length = 0;
  expect(await fetchMasterFinger({ endpoint: master.endpoint, ca, proxy: proxy.url })).toBe(FINGER);
  expect(proxy.logins).toEqual(['salt:p@ss']);
}, 30_000);
