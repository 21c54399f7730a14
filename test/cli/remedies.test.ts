/** The commands that end an alarm, from their words to the real handlers, on a clock that can skip hours. */
import { afterEach, expect, test, vi } from 'vitest';
import { connect } from '../../lib/cli/client.ts';
import { main } from '../../lib/cli/main.ts';
import { HOUR, MINUTE } from '../../lib/master/time.ts';
import { fakeStack } from '../support/fake-stack.ts';
import { freePort } from '../support/processes.ts';

vi.mock('../../lib/cli/client.ts', () => ({ connect: vi.fn() }));
afterEach(() => vi.restoreAllMocks());

async function saltern(stack, ...args) {
  vi.mocked(connect).mockResolvedValue({ call: (path, input) => stack.call(path, input) } as never);
  const [stdout, stderr] = [process.stdout, process.stderr].map((stream) =>
    vi.spyOn(stream, 'write').mockClear().mockReturnValue(true),
  );
  await main(args);
  const status = process.exitCode ?? 0;
  process.exitCode = undefined;
  const textOf = (spy) => spy.mock.calls.map(([text]) => text).join('');
  return { status, stdout: textOf(stdout), stderr: textOf(stderr) };
}

test('status drop gives up a reaction and a Consul removal that can never succeed', async () => {
  const stack = await fakeStack({
    master: `reactor: [{gone: [broken.sls, consul.sls]}]\nsaltern: {consul: {url: 'http://127.0.0.1:${await freePort()}'}}`,
    'broken.sls': 'a: {{ data.nothing.here }}',
    'consul.sls': 'b: {runner.consul.deregister: [{args: [{node: web1}, {service: api}]}]}',
  });
  await saltern(stack, 'events', 'send', 'gone');
  await stack.pass(HOUR);
  const failed = async () => JSON.parse((await saltern(stack, 'status', '--out', 'json')).stdout).failed;
  expect(await failed()).toHaveLength(2);

  expect(await saltern(stack, 'status', 'drop', '-y')).toMatchObject({
    status: 0,
    stdout: 'Dropped 2 failed tasks.\n',
  });
  await stack.pass(HOUR);
  expect(await failed()).toEqual([]);
});

test('reap --confirm ends a pause, and its dry run does not', async () => {
  const stack = await fakeStack('auto_accept: True\nsaltern: {reaping: {after: 1h}}');
  const minions = await (await stack.relay()).start(...'abcdefg');
  await stack.pass(MINUTE);
  for (const minion of minions.slice(0, 6)) minion.stop();
  await stack.pass(2 * HOUR);
  const accepted = async () => JSON.parse((await saltern(stack, 'key', '--out', 'json')).stdout).minions;

  expect((await saltern(stack, 'reap')).stderr).toContain('saltern reap --confirm');
  expect((await saltern(stack, 'reap', '--confirm', '--dry-run')).stderr).toContain('remove 6. Nothing was done');
  expect(await accepted()).toHaveLength(7);

  expect((await saltern(stack, 'reap', '--confirm')).stderr).not.toContain('paused');
  await stack.pass(10 * MINUTE);
  expect(await accepted()).toEqual(['g']);
});
