/**
 * Writes a state directory for later versions to open: `npx tsx test/e2e/stored-data/write.ts NAME`.
 * Add one whenever a stored shape changes. Never write an old one again.
 */
import { createHash } from 'node:crypto';
import { cpSync, existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Child, cleanUp, freePort, run, succeeded, tempDir, writeFiles } from '../../support/processes.ts';
import { waitFor } from '../../support/wait.ts';
import { linkTo, masterKeys } from './minion.ts';

const near = (path: string) => fileURLToPath(new URL(path, import.meta.url));
const [name] = process.argv.slice(2);
const fixture = near(`fixtures/${name}`);
if (!name || existsSync(fixture)) throw new Error('give the name of a new fixture, such as the version');

const secret = (value: object) => [{ VersionId: 'for-tests-only', SecretString: JSON.stringify(value) }];
const LOCAL = { secret: 'for-tests-only', credentials: { accessKeyId: 'LOCAL', secretAccessKey: 'for-tests-only' } };
const dir = tempDir({
  'state/local.json': LOCAL,
  'state/secrets.json': {
    root: secret({ secret: 'a root secret, for tests only' }),
    masterKey: secret({ privateKey: masterKeys().privateKey.export({ type: 'pkcs1', format: 'pem' }) }),
    credentials: [],
  },
  'estate/master': {
    file_roots: { base: ['salt'] },
    pillar_roots: { base: ['pillar'] },
    keep_jobs_seconds: 50 * 365 * 86_400,
    nodegroups: { web: 'G@role:web1' },
    reactor: [{ 'app/ask': ['reactor/answer.sls'] }],
  },
  'estate/pillar/top.sls': "base: {'*': [site]}",
  'estate/pillar/site.sls': "greeting: Grüß dich, {{ grains['id'] }}\n",
  'estate/salt/motd': 'Welcome\n',
  'estate/reactor/answer.sls': 'answer:\n  runner.event.send:\n    - args: {tag: app/answer}\n',
});
const state = join(dir, 'state');

// The user's name is stored with each job and key, so the stack is not told it.
const NAMELESS = `data:text/javascript,import os from 'node:os'; import { syncBuiltinESMExports as sync } from 'node:module';
  os.userInfo = () => ({ username: 'tester' }); os.hostname = () => 'test'; sync();`;
const command = ['--import', NAMELESS, near('../../../bin/saltern.js')];
const options = { cwd: dir, env: { SALTERN_STATE: state } };
const saltern = (...args: string[]) => succeeded(run(process.execPath, [...command, ...args], options));
const publish = async (...args: string[]) => JSON.parse(await saltern('--out', 'json', 'exec', '--async', ...args)).jid;

try {
  const ports = ['--ret-port', `${await freePort()}`, '--publish-port', `${await freePort()}`];
  const stack = new Child(process.execPath, [...command, 'local', '--config', 'estate', ...ports], options);
  const [, endpoint] = await stack.printed(/^ready endpoint=(\S+)\n/m);
  const token = (await saltern('token', 'create', 'for-tests-only', '--relay')).trim();
  const link = await linkTo(endpoint, token);
  for (const id of ['web1', 'away', 'waiting', 'refused']) await link.minion(id).signIn();
  await saltern('key', '-y', '-a', 'web1,away');
  await saltern('key', '-y', '-r', 'refused');

  const web1 = link.minion('web1');
  await web1.pillar();
  await web1.send({ cmd: '_mine', data: { 'network.ip_addrs': ['192.0.2.1'] } });
  await web1.event('app/ask', { version: 3 });
  const done = await publish('web1', 'test.echo', 'hello');
  // Text that does not deflate to less than an item holds, so that it lies in the bucket.
  const noise = createHash('shake256', { outputLength: 18_000 }).digest('base64');
  await web1.returns(await waitFor(() => link.jobFor(web1)), { said: 'hello', noise });
  const waiting = await publish('--wait-online', '30d', 'away', 'test.ping');
  await stack.stop();

  for (const part of ['table', 'bucket', 'secrets.json']) {
    cpSync(join(state, part), join(fixture, 'state', part), { recursive: true });
  }
  for (const part of ['LOG', 'LOG.old', 'LOCK']) rmSync(join(fixture, 'state/table', part), { force: true });
  const { secret, credentials } = JSON.parse(readFileSync(join(state, 'local.json'), 'utf8'));
  writeFiles(fixture, { 'state/local.json': { secret, credentials }, 'facts.json': { token, done, waiting } });
} finally {
  await cleanUp();
}
