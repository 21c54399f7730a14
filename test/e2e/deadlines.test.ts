import { chmodSync, existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startMinion } from '../support/minion.ts';
import { tempDir, textOf, writeFiles } from '../support/processes.ts';
import { startStack, waitFor } from '../support/stack.ts';

const isRoot = process.getuid?.() === 0;

function isRunning(pid: string) {
  return existsSync(`/proc/${pid}`) && !/\) Z /.test(textOf(`/proc/${pid}/stat`));
}

test('a start-up highstate that hangs is ended with its children, and retried until it succeeds', async () => {
  const dir = tempDir();
  const [obstacle, pids, made] = ['obstacle', 'pids', 'made'].map((name) => join(dir, name));
  // It stands for a login that hangs, and ignores SIGTERM.
  const standIn = `#!/bin/sh\nif [ -e ${obstacle} ]; then trap '' TERM; echo $$ >> ${pids}; exec sleep 3600; fi\n`;
  writeFiles(dir, { obstacle: '', 'bin/su': standIn, 'bin/sudo': standIn });
  for (const name of ['su', 'sudo']) chmodSync(join(dir, 'bin', name), 0o755);
  // Only root can look up a user's environment. Recent minions give each lookup 10 s, so it takes several to hang them.
  const hang = isRoot
    ? '{% for n in range(6) %}\nhang{{ n }}:\n  cmd.run:\n    - name: "true"\n    - runas: root\n{% endfor %}\n'
    : `{% if salt['file.file_exists']('${obstacle}') %}{% do salt['test.sleep'](3600) %}{% endif %}\n`;
  const stack = await startStack({
    files: {
      master: { auto_accept: true, saltern: { jobs: { startup_deadline: '20s', startup_retries: 5 } } },
      'salt/top.sls': "base:\n  '*': [boot]\n",
      'salt/boot.sls': `${hang}${made}:\n  file.managed:\n    - contents: done\n`,
    },
  });
  startMinion(stack, {
    id: 'host',
    config: { startup_states: 'highstate' },
    env: { PATH: `${dir}/bin:${process.env.PATH}` },
  });

  const timeouts = async () => (await stack.json('events', 'salt/job/*/timeout/host')).map(({ data }) => data);
  await waitFor(async () => (await timeouts()).length === 2, { timeout: 180_000, interval: 2000 });
  rmSync(obstacle);
  const [{ jid }] = await timeouts();
  const target = async () => (await stack.json('jobs', 'show', jid)).targets.host;
  await waitFor(async () => (await target()).retcode === 0, { timeout: 180_000, interval: 2000 });

  expect(readFileSync(made, 'utf8')).toBe('done\n');
  expect((await timeouts()).slice(0, 2).map((data) => data.jid)).toEqual([jid, `${jid}_2`]);
  expect(new Set((await timeouts()).map((data) => data.jid)).size).toBe((await timeouts()).length);
  const children = textOf(pids).split('\n').filter(Boolean);
  expect(children.length > 0).toBe(isRoot);
  expect(children.filter(isRunning)).toEqual([]);
}, 420_000);

test('a deadline fires though the stack was killed, and its queues lost, after the job began', async () => {
  const stack = await startStack({ files: { master: { auto_accept: true } } });
  await startMinion(stack, { id: 'host' }).ready();
  const { jid } = await stack.json('exec', '--async', '--deadline', '30s', 'host', 'test.sleep', '3600');
  const status = async () => (await stack.json('jobs', 'show', jid)).targets.host.status;
  await waitFor(async () => (await status()) === 'running', { interval: 1000 });
  await stack.restart();

  await waitFor(async () => (await status()) === 'timed-out', { timeout: 90_000, interval: 2000 });
  await waitFor(async () => (await stack.json('exec', 'host', 'saltutil.running')).host.length === 0, {
    interval: 2000,
  });
  expect((await stack.json('events', 'salt/job/*/timeout/*')).map(({ tag }) => tag)).toEqual([
    `salt/job/${jid}/timeout/host`,
  ]);
}, 300_000);
