/** The `saltern local` command itself. */
import { generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { beforeAll, expect, test } from 'vitest';
import { tempDir } from '../support/processes.ts';
import { type Stack, saltern, startStack, waitFor } from '../support/stack.ts';

const FILES = { 'pillar/top.sls': "base:\n  '*':\n    - site\n", 'pillar/site.sls': 'colour: red\n' };
const ANY_PORTS = ['--ret-port', '0', '--publish-port', '0'];

let stack: Stack;
const releases = async () => (await stack.json('releases')).length;

beforeAll(async () => {
  stack = await startStack({ files: FILES, args: ['--watch'], deliverTwice: true });
});

test('status passes as soon as it is ready', async () => {
  expect(stack.log()).toContain('"BacklogSeconds":');
  await stack.ok('status');
});

test("the functions' logs go to the state directory, and a push from elsewhere shortens the tick", async () => {
  await stack.ok(
    'push',
    tempDir({ master: { file_roots: {}, pillar_roots: {}, saltern: { reaping: { after: '1d', every: 1 } } } }),
  );
  await waitFor(() => stack.log().split('"BacklogSeconds":').length > 3);
  await stack.push();
  expect(stack.child.stdout).toMatch(/^ready endpoint=http:\/\/127\.0\.0\.1:\d+\n$/m);
  expect(stack.child.stdout + stack.child.stderr).not.toMatch(/\{"|Warning/);
});

test('--watch pushes a change, and keeps the last release after a bad one', async () => {
  const before = await releases();
  stack.write({ 'pillar/site.sls': 'colour: red\n{% if %}\n' });
  await stack.child.printed(/site\.sls:2/);
  expect(await releases()).toBe(before);
  stack.write({ 'pillar/site.sls': 'colour: blue\n' });
  await waitFor(async () => (await releases()) === before + 1);
});

test('a state directory or a port in use is refused by name', async () => {
  const second = await stack.saltern('local', '--config', stack.config, ...ANY_PORTS);
  expect(second).toMatchObject({ status: 2, stderr: expect.stringContaining('in use by another `saltern local`') });
  const port = ['--ret-port', `${stack.retPort}`, '--publish-port', '0'];
  const third = await saltern(['local', '--config', stack.config, '--state', tempDir(), ...port]);
  expect(third).toMatchObject({ status: 2, stderr: expect.stringContaining(`port ${stack.retPort}`) });
  await stack.ok('key', '-L');
});

test('a bad config stops it, with file and line', async () => {
  const config = tempDir({ master: 'auto_accept: True\nnodegroups: [\n' });
  const result = await saltern(['local', '--config', config, '--state', tempDir(), ...ANY_PORTS]);
  expect(result).toMatchObject({ status: 1, stdout: '', stderr: expect.stringMatching(/master:\d/) });
});

test('a state directory inside a root is never served', async () => {
  const config = tempDir({ master: { file_roots: { base: [stack.dir] }, pillar_roots: {} } });
  expect((await saltern(['check', config])).stderr).toMatch(/state.*a local stack's state, and is left out/);
});

test('with no push and a revoked relay, it still starts on what it has', async () => {
  await stack.ok('token', 'revoke', 'local', '--links');
  const before = await releases();
  await stack.kill();
  Object.assign(stack.options, { config: false, args: [] });
  await stack.start();
  expect(await releases()).toBe(before);
  expect(await stack.json('token', 'list')).toMatchObject([{ name: 'local', state: 'active', links: 1 }]);
});

test('--import adopts keys at the first start only, so a restart brings no deleted key back', async () => {
  const pem = {
    privateKeyEncoding: { type: 'pkcs1', format: 'pem' },
    publicKeyEncoding: { type: 'spki', format: 'pem' },
  };
  const [master, minion] = [0, 1].map(() => generateKeyPairSync('rsa', { modulusLength: 2048, ...pem }));
  const keys = { 'minions/kept': minion.publicKey, 'minions/gone': minion.publicKey };
  const moved = await startStack({
    config: false,
    args: ['--import', tempDir({ 'master.pem': master.privateKey, ...keys })],
  });
  await moved.ok('key', '-yd', 'gone');
  await moved.kill();
  await moved.start();
  expect((await moved.json('key')).minions).toEqual(['kept']);
});

test('it starts with no release at all', async () => {
  const empty = await startStack({ config: false });
  expect(await empty.json('releases')).toEqual([]);
  await empty.kill();
});

test("Ctrl-C ends it, and if the API's port is then taken it says where it went", async () => {
  const { endpoint } = stack;
  expect((await stack.child.stop('SIGINT')).status).toBe(0);
  const squatter = createServer().listen(Number(new URL(endpoint).port), '127.0.0.1');
  await once(squatter, 'listening');
  await stack.start();
  squatter.close();
  expect(stack.child.stderr).toContain(`The API has moved from ${endpoint}`);
  await stack.ok('key', '-L');
});
