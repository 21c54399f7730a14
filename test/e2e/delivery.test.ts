import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { type Minion, startMinion } from '../support/minion.ts';
import { tempDir, textOf } from '../support/processes.ts';
import { type Stack, startStack, waitFor } from '../support/stack.ts';

const dir = tempDir();
const lines = (name: string) => textOf(join(dir, name)).split('\n').filter(Boolean).sort();
const append = (name: string) => ['cmd.run', `echo ran >> ${join(dir, name)}`];
const LATE = { timeout: 120_000, interval: 1500 };

let stack: Stack;
let minions: Minion[];

const target = async (jid: string, id: string) => (await stack.json('jobs', 'show', jid)).targets[id];

beforeAll(async () => {
  stack = await startStack({
    deliverTwice: true,
    files: {
      master: { auto_accept: true, reactor: [{ 'salt/minion/*/start': ['salt://reactor/start.sls'] }] },
      'salt/reactor/start.sls': `greet:\n  local.cmd.run:\n    - tgt: {{ data['id'] }}\n    - args:\n      - cmd: echo {{ data['id'] }} >> ${dir}/started\n`,
      'salt/_modules/big.py':
        'import base64, random\ndef text(mb):\n    return base64.b64encode(random.Random(mb).randbytes(int(mb * 2**20 * 3 / 4))).decode()\n',
    },
  });
  minions = await Promise.all(
    ['a', 'b', 'c'].map((id) => startMinion(stack, { id, config: { max_event_size: 2 ** 26 } }).ready()),
  );
});

test('a start reaction reaches each minion once, with every queue message delivered twice', async () => {
  await waitFor(async () => (await stack.json('events', 'salt/job/*/ret/*')).length >= 3, LATE);
  expect(await stack.json('exec', '*', 'test.ping')).toEqual({ a: true, b: true, c: true });
  expect(lines('started')).toEqual(['a', 'b', 'c']);
});

test('returns of 500 kB, 8 MB and 24 MB arrive whole', async () => {
  await stack.ok('exec', 'c', 'saltutil.sync_modules');
  for (const mb of [0.5, 8, 24]) {
    const { c: text } = await stack.json('exec', '-t', '60', 'c', 'big.text', `${mb}`);
    expect([text.length, /^[\w+/]+$/.test(text.slice(-1000))]).toEqual([mb * 2 ** 20, true]);
  }
}, 300_000);

test('a job for a stopped minion runs once when it is back, and never after its window', async () => {
  await minions[0].stop();
  const patient = await stack.json('exec', '--async', '--wait-online', '10m', 'a', ...append('patient'));
  const hasty = await stack.json('exec', '--async', '--wait-online', '3s', 'a', ...append('hasty'));
  await waitFor(async () => (await target(hasty.jid, 'a')).status === 'undelivered', LATE);
  expect((await target(patient.jid, 'a')).status).toBe('queued');

  await minions[0].start().ready();
  await waitFor(async () => (await target(patient.jid, 'a')).status === 'returned', LATE);
  expect(await stack.json('exec', 'a', 'test.ping')).toEqual({ a: true });
  expect([lines('patient'), lines('hasty')]).toEqual([['ran'], []]);
}, 300_000);

test('a job that restarts its minion runs once', async () => {
  const { jid } = await stack.json(
    'exec',
    '--async',
    '--wait-online',
    '10m',
    'b',
    'cmd.run',
    `echo ran >> ${dir}/reboot; sleep 600`,
  );
  await waitFor(() => lines('reboot').length > 0);
  await minions[1].stop();
  await minions[1].start().ready();
  await waitFor(async () => (await target(jid, 'b')).status === 'lost', { ...LATE, timeout: 200_000 });
  expect(lines('reboot')).toEqual(['ran']);
}, 300_000);
