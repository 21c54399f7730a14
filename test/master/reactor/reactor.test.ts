import { describe, expect, test } from 'vitest';
import { checkReactorSls } from '../../../lib/master/reactor/check.ts';
import { HOUR, MINUTE, SECOND } from '../../../lib/master/time.ts';
import { pack } from '../../../lib/salt/wire/msgpack.ts';
import { fakeStack } from '../../support/fake-stack.ts';

const ON_SENDER = "greet:\n  local.test.echo:\n    - tgt: {{ data['id'] }}\n    - arg: [hello]\n";

function estate(tag: string, sources: string[], config = 'auto_accept: true') {
  const files = Object.fromEntries(sources.map((source, n) => [`reactor/${n}.sls`, source]));
  return { ...files, master: `${config}\nreactor: [{'${tag}': ${JSON.stringify(Object.keys(files))}}]` };
}

async function site(tag: string, sources: string[], ids = ['a', 'b'], config?: string) {
  const stack = await fakeStack(estate(tag, sources, config));
  const relay = await stack.relay();
  const minions = await relay.start(...ids);
  return { stack, relay, minions, a: minions[0], status: () => stack.call('read/status') };
}

describe('calls', () => {
  test.each([
    [
      'new, as a list',
      '- args:\n      - mods: web\n      - test: true',
      [{ mods: 'web', test: true, __kwarg__: true }],
    ],
    ['new, as a map', '- args: {mods: web}', [{ mods: 'web', __kwarg__: true }]],
    ['old', '- arg: [web]\n    - kwarg: {test: true}', ['web', { test: true, __kwarg__: true }]],
    ['both', '- arg: [db]\n    - args: {mods: web}', [{ mods: 'web', __kwarg__: true }]],
  ])('the %s argument schema', async (_, lines, arg) => {
    const { stack, a } = await site('go', [`x:\n  local.state.apply:\n    - tgt: a\n    ${lines}\n`]);
    await a.event('go');
    await stack.pass();
    expect(a.ran).toMatchObject([{ fun: 'state.apply', arg }]);
    expect((await stack.call('read/jobs')).jobs).toMatchObject([{ user: 'reactor', cause: { tag: 'go' } }]);
  });

  test('a call takes a deadline and retries, and a timeout can be reacted to', async () => {
    const { stack, a } = await site('go', [
      'x:\n  local.state.apply:\n    - tgt: a\n    - deadline: 1m\n    - retry: 1\n',
    ]);
    a.behave = () => ({ takesMs: HOUR });
    await a.event('go');
    await stack.pass(5 * MINUTE);
    expect(await stack.events('salt/job/*/timeout/a')).toMatchObject([
      { data: { attempt: 1, retries_left: 1 } },
      { data: { attempt: 2 } },
    ]);
  });

  test('wheel.key.accept lets in the pending keys that the SLS picks', async () => {
    const sls =
      "{% if data['act'] == 'pend' and data['id'].startswith('ink') %}\nx:\n  wheel.key.accept:\n    - args:\n      - match: {{ data['id'] }}\n{% endif %}\n";
    const { stack, relay } = await site('salt/auth', [sls], [], '');
    for (const id of ['ink1', 'other']) await relay.minion(id).signIn();
    await stack.pass();
    expect(await stack.keys()).toMatchObject({ accepted: ['ink1'], pending: ['other'] });
  });

  test('a beacon reaches it', async () => {
    const { stack, a } = await site('salt/beacon/*/load/', [ON_SENDER]);
    await a.send({ cmd: '_minion_event', events: [{ tag: 'salt/beacon/a/load/', data: { '1m': 9 } }] });
    await stack.pass();
    expect(a.ran).toHaveLength(1);
  });

  test('a rehearsal shows the calls and their minions, and does nothing', async () => {
    const { stack, a } = await site('go', [ON_SENDER]);
    const rehearsal = await stack.call('run/rehearse', { tag: 'go', data: pack({ id: 'a' }) });
    await stack.pass();
    expect(rehearsal).toMatchObject({ calls: [{ fun: 'test.echo', minions: ['a'] }], faults: [] });
    expect(a.ran).toEqual([]);
  });
});

describe('text from a minion', () => {
  test.each(['*', 'a,b', '[a, b]', 'x: y', '007'])('the id %j targets that one minion', async (id) => {
    const { stack, minions } = await site('go', [ON_SENDER], [id, 'a', 'b']);
    await minions[0].event('go');
    await stack.pass();
    expect(minions.map(({ ran }) => ran.length)).toEqual([1, 0, 0]);
  });

  test('data cannot add a call or change a target', async () => {
    const { stack, minions, a } = await site('go', [
      "x:\n  local.test.echo:\n    - tgt: a\n    - arg:\n      - {{ data['data']['text'] }}\n",
    ]);
    const text = "hi\ny:\n  local.cmd.run:\n    - tgt: '*'\n    - arg: [reboot]";
    await a.event('go', { text });
    await stack.pass();
    expect(minions.map(({ ran }) => ran.map(({ fun, arg }) => [fun, arg]))).toEqual([[['test.echo', [text]]], []]);
  });
});

describe('nothing is lost or doubled', () => {
  test('many start events, with every message doubled and one reaction that always fails', async () => {
    const bad = "{% if data['id'] == 'm7' %}{{ data['nothing'] }}{% endif %}";
    const { stack, relay, status } = await site('salt/minion/*/start', [bad, ON_SENDER], []);
    const minions = [];
    for (let n = 0; n < 500; n++) minions.push(await relay.minion(`m${n}`).start());
    stack.aws.messages.push(...stack.aws.messages);
    // Each publish would otherwise be opened by all 500.
    const sent = new Map<string, number>();
    relay.subscribers.clear();
    relay.subscribers.add(Object.assign(relay.minion('tap'), { take: async () => {} }));
    await stack.pass();
    for (const { jid } of (await stack.call('read/jobs', { limit: 1000 })).jobs) {
      for (const [id, state] of Object.entries(await stack.statuses(jid)))
        if (state === 'sent') sent.set(id, (sent.get(id) ?? 0) + 1);
    }
    expect(minions.map(({ id }) => sent.get(id))).toEqual(Array(500).fill(1));
    expect((await status()).failed).toMatchObject([
      { what: 'reacting to salt/minion/m7/start', error: expect.stringMatching(/0.sls:1: .*nothing/) },
    ]);
  }, 120_000);

  test('an event that its link posts twice reacts once', async () => {
    const { stack, relay, a } = await site('go', [ON_SENDER]);
    const envelope = a.envelope({ cmd: '_minion_event', tag: 'go', data: {} });
    await relay.request(envelope);
    await stack.pass(10 * SECOND);
    await relay.request(envelope);
    await stack.pass(10 * SECOND);
    expect([a.ran.length, (await stack.events('go')).length]).toEqual([1, 1]);
  });

  test('a failed reaction is replayed after a fix, without the calls that were made', async () => {
    const { stack, a, status } = await site('go', [ON_SENDER, '{{ oops }}']);
    await a.event('go');
    await stack.pass(2 * MINUTE);
    expect(stack.aws.metrics.findLast(({ name }) => name === 'FailedWork').value).toBe(1);
    await stack.push(estate('go', [ON_SENDER, 'y:\n  local.test.ping:\n    - tgt: a\n']));
    expect(await stack.call('push/retry')).toEqual({ count: 1 });
    await stack.pass();
    expect(a.ran.map(({ fun }) => fun)).toEqual(['test.echo', 'test.ping']);
    expect((await status()).failed).toEqual([]);
  });

  test('a reaction that matches no minion shows in the status', async () => {
    const { stack, a, status } = await site('go', ['x:\n  local.test.ping:\n    - tgt: nobody\n']);
    await a.event('go');
    await stack.pass();
    expect((await status()).notices[0].text).toMatch(/0.sls: x local.test.ping matched no minion, on the event go/);
  });

  test('a chain of reactions ends at the depth limit, loudly', async () => {
    const { stack, a, status } = await site('salt/job/*/ret/a', [ON_SENDER]);
    await stack.publish('a');
    await stack.pass(MINUTE);
    expect(a.ran).toHaveLength(9);
    expect((await status()).failed[0].error).toMatch(/reaction 9 in one chain/);
  });
});

describe('at push', () => {
  test.each([
    ['x:\n  runner.state.orchestrate:\n    - mods: a\n', /^r.sls:1: .*no orchestration/],
    ['{% if true %}\nx:\n  runner.cloud.profile:\n    - a: 1\n{% endif %}', /^r.sls:3: Saltern has no cloud.profile/],
    ['x:\n  caller.cmd.run:\n    - args: [ls]\n', /a reaction is local/],
    ['x:\n  local.test.ping: []\n', /needs `tgt`/],
    ['x:\n  local.test.ping:\n    - tgt: a\n    - dedline: 1m\n', /no option dedline/],
    ['x:\n  local.test.ping:\n    - tgt: a\n    - deadline: soon\n', /deadline: /],
    ['x:\n  wheel.key.delete:\n    - mtach: a\n', /not mtach/],
  ])('%j is refused', (source, message) => {
    expect(checkReactorSls(source, 'r.sls').map((error) => error.message)).toEqual([expect.stringMatching(message)]);
  });

  test('a call in a Jinja comment is no call', () => {
    expect(checkReactorSls(`{#\nx:\n  runner.state.orch:\n#}\n${ON_SENDER}`, 'r.sls')).toEqual([]);
  });
});
