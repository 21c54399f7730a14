import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { usualPorts } from '../../lib/link/connector/ports.ts';
import { FINGER, type ScriptedMaster, startScriptedMaster, TOKEN } from '../link/scripted-master.ts';
import { builtPackage } from '../support/build.ts';
import { Child, tempDir } from '../support/processes.ts';
import { saltern } from '../support/stack.ts';

let master: ScriptedMaster;
beforeAll(async () => {
  master = await startScriptedMaster();
});
afterAll(() => master.close());

const linkFlags = (token = TOKEN) => [
  '--endpoint',
  `${master.endpoint}/`,
  '--token-file',
  join(tempDir({ token }), 'token'),
];

describe('saltern connector install', () => {
  const install = (dir, flags) => saltern(['connector', 'install', '--config-dir', dir, ...flags]);
  const read = (dir, name) => readFileSync(join(dir, name), 'utf8');

  test.each([
    ['a BOM and CRLF', `\ufeff${TOKEN} \r\n`],
    ['UTF-16, as PowerShell saves it', Buffer.from(`\ufeff${TOKEN}\r\n`, 'utf16le')],
  ])('reads a token with %s, pins the master and keeps module_dirs', async (_how, token) => {
    const dir = tempDir({ minion: 'module_dirs: [/old]\n', 'minion.d/site.conf': 'module_dirs:\r\n  - /srv/módulos' });
    expect(await install(dir, linkFlags(token))).toMatchObject({ status: 0 });
    expect(JSON.parse(read(dir, 'saltern/settings.json'))).toMatchObject({ endpoint: master.endpoint, token: TOKEN });
    expect(statSync(join(dir, 'saltern/settings.json')).mode & 0o777).toBe(0o600);
    expect(parse(read(dir, 'minion.d/zz-saltern.conf'))).toMatchObject({
      master_finger: FINGER,
      sign_pub_messages: true,
      module_dirs: ['/srv/módulos', join(dir, 'saltern/modules')],
    });
  });

  test('passes over a port in use, and keeps its ports when it is installed again', async () => {
    const dir = tempDir();
    const taken = usualPorts(dir).retPort;
    const server = createServer().listen(taken, '127.0.0.1');
    await install(dir, linkFlags());
    server.close();
    const first = parse(read(dir, 'minion.d/zz-saltern.conf'));
    expect(first.master_port).toBeGreaterThan(taken);
    await install(dir, linkFlags());
    expect(parse(read(dir, 'minion.d/zz-saltern.conf'))).toEqual(first);
  });

  test('--cloud-init prints the same files, within what EC2 takes', async () => {
    const dir = join(tempDir(), "salt's config");
    const { stdout } = await install(dir, [...linkFlags(), '--cloud-init']);
    expect(existsSync(join(dir, 'saltern'))).toBe(false);
    expect(stdout).toMatch(/^#cloud-config\n/);
    expect(stdout.length).toBeLessThan(16 * 1024);
    const [{ content }] = parse(stdout, { version: '1.1' }).write_files;
    execFileSync('sh', { input: gunzipSync(Buffer.from(content, 'base64')) });
    const tree = () =>
      readdirSync(dir, { recursive: true })
        .filter((name) => statSync(join(dir, name)).isFile())
        .map((name) => [name, statSync(join(dir, name)).mode, read(dir, name)])
        .sort();
    const unpacked = tree();
    rmSync(dir, { recursive: true });
    await install(dir, linkFlags());
    expect(unpacked).toEqual(tree());
  });

  test.each([
    ['\n', [], 'is empty'],
    [`Created a token:\n${TOKEN}`, [], 'something other than one token'],
    [TOKEN, ['--master-finger', 'ab:cd'], 'not a SHA-256 fingerprint'],
    [TOKEN, ['--ca-file', import.meta.filename], 'holds no PEM certificate'],
    [TOKEN, ['--endpoint', 'salt.invalid'], 'must be an https:// URL'],
  ])('writes nothing after a wrong call (%#)', async (token, flags, reason) => {
    const dir = tempDir();
    const { status, stderr } = await install(dir, [...linkFlags(token), ...flags]);
    expect([status, stderr]).toEqual([2, expect.stringContaining(reason)]);
    expect(stderr).not.toContain(TOKEN);
    expect(existsSync(join(dir, 'saltern'))).toBe(false);
  });
});

describe('saltern relay', () => {
  const ports = ['--host', '127.0.0.1', '--ret-port', '0', '--publish-port', '0', '--health-port', '0'];

  test('says when it is ready, answers its health check and ends on SIGTERM', async () => {
    const bin = join(await builtPackage(), 'bin/saltern.js');
    const relay = new Child(process.execPath, [bin, 'relay', ...linkFlags(), ...ports, '--state-dir', tempDir()]);
    const [, link, port] = await relay.printed(/^ready link=(\w+) .*health-port=(\d+)\n/);
    expect(await (await fetch(`http://127.0.0.1:${port}`)).json()).toMatchObject({ ok: true, link, subscribers: 0 });
    expect(await relay.stop()).toMatchObject({ status: 0, stderr: '' });
  });

  test('ends with the reason when its token is refused', async () => {
    const { status, stderr } = await saltern(['relay', ...linkFlags('wrong'), ...ports, '--state-dir', tempDir()]);
    expect([status, stderr]).toEqual([2, expect.stringContaining('error: the relay was refused: unknown token')]);
  });

  test('--systemd-unit keeps the options, quoted as systemd reads them, and not the token', async () => {
    const { stdout } = await saltern(['relay', ...linkFlags(), '--name', 'site 100%', '--systemd-unit']);
    expect(stdout).toMatch(/^ExecStart=\/.* relay --endpoint http.* --name "site 100%%" --token-file /m);
    expect(stdout).not.toContain(TOKEN);
  });
});
