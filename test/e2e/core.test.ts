/** Unmodified minions against the local stack, as an operator would first meet it. */
import { join } from 'node:path';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { acceptMinions, type Minion, startMinion } from '../support/minion.ts';
import { textOf } from '../support/processes.ts';
import { type Stack, startStack, waitFor } from '../support/stack.ts';
import { hasSalt } from '../support/tools.ts';

const ESTATE = {
  'pillar/top.sls': "base:\n  '*':\n    - site\n",
  'pillar/site.sls': "greeting: Grüß dich, {{ grains['id'] }}\nratio: 1.0\n",
  'salt/top.sls': "base:\n  '*':\n    - motd\n",
  'salt/motd.sls': `
{{ opts['root_dir'] }}/motd:
  file.managed:
    - source: salt://motd.jinja
    - template: jinja
`,
  'salt/motd.jinja': "{{ pillar['greeting'] }} ({{ pillar['ratio'] }})\n",
};

const motdOf = (minion: Minion) => textOf(join(minion.root, 'motd'));
const everyOne = (minions: Minion[], value: unknown) => Object.fromEntries(minions.map(({ id }) => [id, value]));
const exec = (stack: Stack, ...call: string[]) => stack.json('exec', '-t', '60', '*', ...call);

/** A job that is published before a minion has subscribed again never reaches it, as with a stock master. */
function allAnswer(stack: Stack, minions: Minion[]) {
  return waitFor(async () => {
    const returns = await stack.json('exec', '-t', '3', '*', 'test.ping');
    return minions.every(({ id }) => returns[id] === true);
  });
}

describe.skipIf(!hasSalt()).each(['zeromq', 'tcp'] as const)('over %s', (transport) => {
  let stack: Stack;
  let minions: Minion[];

  beforeAll(async () => {
    stack = await startStack({ files: ESTATE, transport });
    minions = ['web-1', 'web-2'].map((id) => startMinion(stack, { id }));
    return () => Promise.all([...minions.map((minion) => minion.stop()), stack.kill()]);
  });

  test('two minions wait until their keys are accepted by hand, and then answer', async () => {
    await waitFor(async () => (await stack.json('key', '-L')).minions_pre.length === 2);
    expect((await stack.saltern('exec', '*', 'test.ping')).status).not.toBe(0);
    await acceptMinions(stack, ...minions);
    expect(await stack.json('key', '-L')).toMatchObject({ minions: ['web-1', 'web-2'], minions_pre: [] });
    expect(await exec(stack, 'test.ping')).toEqual(everyOne(minions, true));
  });

  test("a highstate fills a template from each minion's pillar", async () => {
    const output = await stack.ok('exec', '-t', '60', '*', 'state.apply');
    expect(output.match(/Succeeded: 1 \(changed=1\)/g)).toHaveLength(2);
    expect(minions.map(motdOf)).toEqual(['Grüß dich, web-1 (1.0)\n', 'Grüß dich, web-2 (1.0)\n']);
  });

  test('after a kill -9 the master has its keys and jobs, and the minions carry on', async () => {
    const { jid } = await stack.json('exec', '--async', 'web-1', 'test.echo', 'before');
    await waitFor(async () => (await stack.json('jobs', 'show', jid)).targets['web-1'].status === 'returned');
    const { endpoint } = stack;

    await stack.kill();
    expect(await stack.saltern('key', '-L')).toMatchObject({ status: 2, stderr: expect.stringContaining('no answer') });
    stack.write({ 'pillar/site.sls': "greeting: Back again, {{ grains['id'] }}\nratio: 2\n" });
    await stack.start();

    expect(stack.endpoint).toBe(endpoint);
    expect((await stack.json('jobs', 'show', jid)).targets['web-1'].return).toBe('before');
    await allAnswer(stack, minions);
    await exec(stack, 'state.apply');
    expect(minions.map(motdOf)).toEqual(['Back again, web-1 (2)\n', 'Back again, web-2 (2)\n']);
  });

  test('the calls that were checked against the roles came from each function that had work', () => {
    const callers = new Set(stack.calls().map((call) => call.function));
    expect([...callers]).toEqual(expect.arrayContaining(['auth', 'minion', 'link', 'operator', 'sweep']));
  });
});

describe.skipIf(!hasSalt('3006') || !hasSalt('3007'))('3006 and 3007 minions, over both transports', () => {
  // On a busy machine 3007.16 can get stuck in its own reconnection, as docs/links.md says; hence the second try.
  test('sign in, apply a highstate, and come back after a kill -9', { timeout: 300_000, retry: 1 }, async () => {
    const stack = await startStack({ files: ESTATE });
    const minions = (['3006', '3007'] as const).flatMap((line) =>
      ['zeromq', 'tcp'].map((transport) =>
        startMinion(stack, { id: `${line}-${transport}`, line, config: { transport } }),
      ),
    );
    onTestFinished(async () => void (await Promise.all([...minions.map((minion) => minion.stop()), stack.kill()])));
    await acceptMinions(stack, ...minions);
    const versions = await exec(stack, 'test.version');
    for (const { id } of minions) expect(versions[id]).toMatch(RegExp(`^${id.slice(0, 4)}\\.`));

    await stack.restart();
    await allAnswer(stack, minions);
    await stack.ok('exec', '-t', '60', '*', 'state.apply');
    expect(minions.map(motdOf)).toEqual(minions.map(({ id }) => `Grüß dich, ${id} (1.0)\n`));
  });
});
