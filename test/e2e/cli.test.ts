import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { startMinion } from '../support/minion.ts';
import { saltern, startStack, waitFor } from '../support/stack.ts';

let stack: Awaited<ReturnType<typeof startStack>>;
let web: ReturnType<typeof startMinion>;
let db: ReturnType<typeof startMinion>;

beforeAll(async () => {
  stack = await startStack({
    files: {
      master: { reactor: [{ 'deploy/*': ['salt://deploy.sls'] }], saltern: { reaping: { after: '7d' } } },
      'salt/deploy.sls': "echo:\n  local.test.echo:\n    - tgt: web1\n    - arg: ['v{{ data.version }}']\n",
      'salt/mixed.sls': 'fine:\n  test.succeed_with_changes\nbroken:\n  test.fail_without_changes\n',
    },
  });
  web = startMinion(stack, { id: 'web1', config: { grains: { role: 'web' } } });
  db = startMinion(stack, { id: 'db1' });
  await waitFor(async () => (await stack.json('key')).minions_pre.length === 2, { interval: 500 });
});

const answering = (input, ...args) => stack.spawn(args, { input }).done;

describe('a wrong call or no master exits 2, and says what to do', () => {
  test.each([
    [['exce'], 'Did you mean exec?'],
    [['exec', '*'], 'name a target and a function'],
    [['exec', '-L', '-G', 'a', 'test.ping'], 'cannot be used with'],
    [['exec', '*', 'test.ping', '--deadline', 'soon'], 'is not a time'],
    [['key', '-A', '-D'], 'cannot be used with'],
    [['status', '--state', 'nowhere'], 'saltern local --config'],
  ])('%j', async (args, advice) => {
    expect(await saltern(args)).toEqual({ status: 2, stdout: '', stderr: expect.stringContaining(advice) });
  });
});

describe('key', () => {
  test('changes nothing unless the answer is yes', async () => {
    expect((await answering('n\n', 'key', '-A')).status).toBe(1);
    expect(await answering('', 'key', '-A')).toMatchObject({ status: 2, stderr: expect.stringContaining('--yes') });
    expect(await stack.json('key', '-L')).toEqual({
      minions: [],
      minions_pre: ['db1', 'web1'],
      minions_rejected: [],
      minions_denied: [],
    });
  });

  test('asks with the fingerprint that the minion itself prints', async () => {
    const { status, stdout, stderr } = await answering('y\n', 'key', '-a', 'web*,db1', '--out', 'json');
    expect([status, JSON.parse(stdout).minions]).toEqual([0, ['db1', 'web1']]);
    expect(stderr).toContain(await web.json('--local', 'key.finger'));
    expect((await stack.saltern('key', '-ya', 'nobody')).status).toBe(1);
    await Promise.all([web.ready(), db.ready()]);
  });
});

describe('exec', () => {
  test('prints as salt does', async () => {
    expect(await stack.ok('exec', '*', 'test.ping', '--static')).toBe('db1:\n    True\nweb1:\n    True\n');
    expect(await stack.json('exec', '-G', 'role:web', 'test.ping')).toEqual({ web1: true });
    expect(await stack.json('exec', '-C', 'not web*', '--preview-target')).toEqual(['db1']);
  });

  test('passes arguments and keywords as YAML', async () => {
    const args = ['1', 'a: b', 'n=[1, {x: yes}]', 'raw=1', '--no-parse', 'raw', '--', '-x'];
    const { web1 } = await stack.json('exec', 'web1', 'test.arg', ...args);
    expect(web1).toMatchObject({ args: [1, 'a: b', '-x'], kwargs: { n: [1, { x: true }], raw: '1' } });
  });

  test('shows a state run, and exits 1 when a state failed', async () => {
    const { status, stdout } = await stack.saltern('exec', 'web1', 'state.apply', 'mixed', '--state-output', 'mixed');
    expect(status).toBe(1);
    expect(stdout).toMatch(/Name: fine - .* Result: Changed.*\n-{10}\n +ID: broken\n[\s\S]*Failed: +1\n/);
  });

  test("spells out a minion's control sequences", async () => {
    expect(await stack.ok('exec', 'web1', 'test.echo', '\x1b[2J', '--out', 'txt')).toBe('web1: \\x1b[2J\n');
  });

  test('names a minion that has no key, and exits 2 when none matches', async () => {
    const { status, stdout } = await stack.saltern('exec', '-L', 'web1,ghost', 'test.ping', '--out', 'json');
    expect([status, JSON.parse(stdout)]).toEqual([
      1,
      { web1: true, ghost: expect.stringContaining('no accepted key') },
    ]);
    expect(await stack.saltern('exec', 'ghost*', 'test.ping')).toMatchObject({ status: 2, stdout: '' });
  });

  test('says why a minion did not return', async () => {
    const { status, stdout } = await stack.saltern('exec', 'web1', 'test.sleep', '60', '--deadline', '2s');
    expect([status, stdout]).toEqual([1, expect.stringContaining('Minion did not return. [Timed out]')]);
  });

  test('prints a return while others still run, and Ctrl-C leaves the job running', async () => {
    const command = 'test {{ grains.id }} = web1 || sleep 60';
    const child = stack.spawn(['exec', '*', 'cmd.retcode', command, 'template=jinja']);
    await child.printed(/^web1:\n {4}0/m);
    await child.stop('SIGINT');
    const { status, stderr } = await child.done;
    expect(status).toBe(130);
    const [, jid] = /saltern jobs show (\d{20})/.exec(stderr);
    expect((await stack.json('jobs', 'show', jid)).targets.db1.status).toMatch(/^(sent|running)$/);

    expect(await stack.json('jobs', 'cancel', jid)).toEqual({ jid, cancelled: true });
    expect(await stack.json('jobs', 'wait', jid)).toEqual({ web1: 0, db1: expect.stringContaining('[Cancelled]') });
  });
});

test('jobs finds what exec --async began', async () => {
  const { jid, minions } = await stack.json('exec', '*', 'test.echo', 'hi', '-b', '1', '--async');
  expect(minions).toEqual(['db1', 'web1']);
  await stack.ok('jobs', 'wait', jid);
  const returned = { status: 'returned', return: 'hi', retcode: 0 };
  expect(await stack.json('jobs', 'show', jid)).toMatchObject({
    jid,
    fun: 'test.echo',
    user: expect.any(String),
    targets: { db1: returned, web1: returned },
  });
  expect(await stack.json('jobs', 'list', '-n', '1')).toMatchObject([{ jid }]);
});

test('events rehearses, sends, follows and lists', async () => {
  const follower = stack.spawn(['events', 'deploy/*', '--follow', '--since', '1m', '--out', 'json']);
  const { calls } = await stack.json('events', 'send', 'deploy/web', 'version=1', '--dry-run');
  expect(calls).toMatchObject([{ fun: 'test.echo', arg: ['v1'], minions: ['web1'] }]);
  await stack.ok('events', 'send', 'deploy/web', '{"version": 2}');
  await follower.printed(/"version": 2/);
  await stack.ok('events', 'send', 'deploy/web', 'version: 3');
  await follower.printed(/"version": 3.*\n/);
  await follower.stop();

  const followed = follower.stdout.trim().split('\n');
  const listed = await stack.json('events', 'deploy/*');
  expect(listed).toMatchObject([2, 3].map((version) => ({ tag: 'deploy/web', data: { version } })));
  expect(followed.map((line) => JSON.parse(line))).toEqual(listed);
});

test('minions, reap and rotate', async () => {
  await stack.ok('minions', 'hold', 'db*');
  expect(await stack.json('minions')).toMatchObject([
    { id: 'db1', reaping: { action: 'keep', reason: expect.stringContaining('held') } },
    { id: 'web1', version: expect.stringMatching(/^3008/), link: { kind: 'relay' } },
  ]);
  expect(await stack.json('minions', 'release', 'db1')).toEqual({ minions: ['db1'] });
  expect(await stack.ok('reap', '--dry-run')).toMatch(/^db1 +keep +(?!held)/m);
  expect(await stack.json('rotate', '-G', 'role:web')).toEqual({ minions: ['web1'], links: 1 });
});

test('token prints only the token', async () => {
  expect(await stack.ok('token', 'create', 'lab', '--uses', '2')).toMatch(/^\S+\n$/);
  await stack.ok('token', 'revoke', 'lab');
  expect(await stack.json('token', 'list')).toContainEqual(
    expect.objectContaining({ name: 'lab', kind: 'connector', state: 'revoked', usesLeft: 2 }),
  );
});

test('status passes', async () => {
  expect(JSON.parse(await stack.ok('status', '--out', 'json'))).toMatchObject({ ok: true, failed: [] });
  expect(await stack.json('status', 'retry')).toEqual({ count: 0 });
});

test('a denied key is dropped or promoted alone', async () => {
  const publicKey = async () => (await stack.json('key', '-p', 'db1')).minions.db1.trim();
  const signIn = () => db.call('test.ping');
  const oldKey = await publicKey();
  await db.stop();
  for (const file of ['minion.pem', 'minion.pub']) rmSync(join(db.pkiDir, file));

  await signIn();
  expect(await stack.ok('key', '-l', 'denied')).toMatch(/^db1: {2}([0-9a-f]{2}:){31}.* from 127\.0\.0\.1/m);
  await stack.ok('key', '-yd', 'db1', '--only', 'denied');
  expect([(await stack.json('key')).minions_denied, await publicKey()]).toEqual([[], oldKey]);

  await signIn();
  const [finger] = (await stack.json('key', '-f', 'db1')).minions_denied.db1;
  const { stderr } = await answering('y\n', 'key', '-a', 'db1', '--only', finger.slice(0, 8));
  expect(stderr).toContain('its cached grains, pillar and mine');
  expect(await publicKey()).toBe(readFileSync(join(db.pkiDir, 'minion.pub'), 'utf8').trim());
});
