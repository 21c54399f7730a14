/** What a master must refuse. Each case is the invariant behind a published fault of Salt's own master. */
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { mayFire } from '../../../lib/master/events/tags.ts';
import { pack, unpack } from '../../../lib/salt/wire/msgpack.ts';
import { seal } from '../../../lib/salt/wire/seal.ts';
import { fakeStack, HttpError } from '../../support/fake-stack.ts';
import { keyPair } from '../../support/simulated-minion.ts';

const FILES = {
  'pillar/top.sls': 'base: {a: [a], b: [b]}',
  'pillar/a.sls': "secret: of-a\nrole: {{ grains.get('role') | json }}",
  'pillar/b.sls': 'secret: of-b',
};

async function site(config = '') {
  const stack = await fakeStack({ ...FILES, master: `auto_accept: true\n${config}` });
  const relay = await stack.relay();
  const [a, b] = await Promise.all(['a', 'b'].map((id, n) => relay.minion(id, { keys: keyPair(n) }).start()));
  const answer = async (envelope, link = relay) => unpack(await link.request(envelope));
  return { stack, relay, a, b, answer };
}

const COMMANDS = [
  '_pillar',
  '_return',
  '_minion_event',
  '_mine',
  '_mine_get',
  '_file_list',
  '_serve_file',
  'minion_runner',
  'minion_pub',
  'pub_ret',
  'revoke_auth',
];

describe('who is asking', () => {
  test.each(COMMANDS)("%s is refused with another's id, without tok, or with another's tok", async (cmd) => {
    const { a, b, answer } = await site();
    const asB = pack({ enc: 'aes', version: 3, id: 'b', load: seal(a.requestKey, { cmd, id: 'b', tok: a.keys.tok }) });
    for (const envelope of [
      a.envelope({ cmd, id: 'b' }),
      asB,
      a.envelope({ cmd, tok: undefined }),
      a.envelope({ cmd, tok: b.keys.tok }),
    ]) {
      expect(await answer(envelope)).toBe('bad load');
    }
  });

  test("somebody who knows only a minion's public key learns nothing from signing in as it", async () => {
    const { relay } = await site();
    const impostor = relay.minion('a', { keys: { ...keyPair(5), pem: keyPair(0).pem } });
    await expect(impostor.signIn()).rejects.toThrow('no usable aes');
  });

  test('a captured request is useless on another link', async () => {
    const { stack, a, answer } = await site();
    expect(await answer(a.envelope({ cmd: '_file_envs' }), await stack.relay('other'))).toBe('bad load');
  });

  test('a request older than request_server_ttl is refused', async () => {
    const { stack, a, answer } = await site('request_server_ttl: 60');
    const envelope = a.envelope({ cmd: '_file_envs' });
    expect(await answer(envelope)).not.toBe('bad load');
    stack.aws.now += 62_000;
    expect(await answer(envelope)).toBe('bad load');
  });

  test.each(['..', '../x', 'a/b', 'a\\b', 'a\0', 'a\nb', '', 'x'.repeat(256), 7, null])(
    'the id %j creates nothing',
    async (id) => {
      const { stack, relay } = await site();
      expect(await relay.minion('x').signIn({ id })).toBe('rejected');
      expect(await stack.keys()).toEqual({ accepted: ['a', 'b'], pending: [], rejected: [], denied: [] });
    },
  );

  test('an operator call without a verified caller, or outside its scope, is refused', async () => {
    const { stack } = await site();
    await expect(stack.call('read/keys', {}, '')).rejects.toMatchObject({ status: 403 });
    for (const action of ['publish', '../run/publish', 'constructor']) {
      const event = {
        routeKey: 'POST /v1/operator/read/{action}',
        pathParameters: { action },
        requestContext: { authorizer: { iam: { userArn: 'x' } } },
      };
      await expect(stack.http('operator', event)).rejects.toMatchObject({ status: 404 });
    }
  });
});

describe('protocol 2', () => {
  test('it is refused on every request, unless the config allows it', async () => {
    const { relay, a, answer } = await site();
    expect(await relay.minion('old', { version: 2 }).signIn()).toBe('bad load');
    expect(await answer(pack({ enc: 'aes', version: 2, load: seal(a.publishKey, { cmd: '_file_envs' }) }))).toBe(
      'bad load',
    );
  });

  test('where it is allowed, it serves old minions and cannot speak for new ones', async () => {
    const { stack, relay, answer } = await site('minimum_auth_version: 2');
    const old = await relay.minion('old', { version: 2, keys: keyPair(2) }).start();
    expect(await old.send({ cmd: '_file_envs' })).toEqual(['base']);
    const jid = await stack.publish('old');
    await stack.pass();
    expect(await stack.statuses(jid)).toEqual({ old: 'returned' });
    for (const cmd of ['_pillar', '_return', 'revoke_auth'])
      expect(await answer(old.envelope({ cmd, id: 'a' }))).toBe('bad load');
  });
});

describe('what is asked', () => {
  test.each(['_send_pub', '_prep_auth_info', 'constructor', '__proto__', 'toString', 'publish'])(
    '%s does nothing, and is reported',
    async (cmd) => {
      const { stack, a } = await site();
      expect(await a.send({ cmd })).toEqual(new Map());
      expect((await stack.call('read/status')).notices[0].text).toBe(
        `a sent the command "${cmd}", which Saltern does not have`,
      );
    },
  );

  test.each(['_pillar', 'publish', 'wheel', 'mk_token'])('%s in clear is refused', async (cmd) => {
    const { relay, answer } = await site();
    const envelope = pack({ enc: 'clear', version: 3, load: { cmd, id: 'a' } });
    await expect(relay.signIn(envelope)).rejects.toThrow('the only command that Saltern takes in clear is _auth');
    expect(await answer(envelope)).toBe('bad load');
  });

  test('cp.push is refused, and runners need peer_run', async () => {
    const { a } = await site();
    expect(await a.send({ cmd: '_file_recv', path: ['..', 'x'], data: 'x' })).toBe(false);
    expect(await a.send({ cmd: 'minion_runner', fun: 'consul.deregister', arg: [] })).toEqual(new Map());
  });

  test('grains are never compiled as a template, and `ext` is refused', async () => {
    const { a } = await site();
    const pillar = await a.pillar({ grains: { id: 'b', role: '{{ 6 * 7 }}' } });
    expect(await a.pillar({ ext: { cmd_yaml: 'echo x: 1' } })).toMatch(/on-demand ext_pillars are not supported/);
    expect([...pillar]).toEqual([
      ['secret', 'of-a'],
      ['role', '{{ 6 * 7 }}'],
    ]);
  });

  test.each([
    'salt/auth',
    'salt/key',
    'salt/job/1/ret/a',
    'salt/job/1/new',
    'salt/job/1/timeout/a',
    'salt/job/1/prog/a/ret/b',
    'salt/run/1/new',
    'saltern/reaper/paused',
    'salt/minion/b/start',
    'salt/minion/a/b/start',
    'salt/beacon/b/load/',
    'minion/refresh/a',
  ])('a minion cannot fire %s', (tag) => expect(mayFire('a', tag)).toBe(false));

  test("an event's id is its verified sender, in both forms, and its token is not kept", async () => {
    const { stack, a } = await site();
    await a.event('app/one', { id: 'b' });
    await a.send({
      cmd: '_minion_event',
      events: [
        { tag: 'salt/beacon/a/load/', data: { id: 'b' } },
        { tag: 'salt/key', data: {} },
      ],
    });
    const events = [...(await stack.events('app/*')), ...(await stack.events('salt/beacon/*'))];
    expect(events.map(({ data }) => [data.id, data.tok])).toEqual([
      ['a', undefined],
      ['a', undefined],
    ]);
    expect(await stack.events('salt/key')).toEqual([]);
  });
});

test('any bytes, and any well-sealed load, get an answer or a refusal, and the next good request is served', async () => {
  const { relay, a } = await site("peer: {'.*': ['.*']}\npeer_run: {'.*': ['.*']}");
  const refused = (error) => {
    if (!(error instanceof HttpError) || error.status !== 400) throw error;
  };
  const value = fc.oneof(
    fc.jsonValue({ maxDepth: 2 }),
    fc.uint8Array(),
    fc.constantFrom('req', 'base', '*', 'test.ping', '20260105000000000000', '20260105000000000000_find_x'),
  );
  const members = [
    'jid',
    'fun',
    'arg',
    'fun_args',
    'return',
    'retcode',
    'tag',
    'data',
    'events',
    'tgt',
    'tgt_type',
    'saltenv',
    'path',
    'loc',
    'grains',
    'nonce',
    'prefix',
  ];
  const load = fc.record(
    { cmd: fc.constantFrom(...COMMANDS.slice(0, -1)), ...Object.fromEntries(members.map((name) => [name, value])) },
    { requiredKeys: ['cmd'] },
  );
  const envelope = fc.record({
    enc: fc.constantFrom('aes', 'clear'),
    version: value,
    id: value,
    load: fc.oneof(
      value,
      fc.record({ cmd: fc.constant('_auth'), id: value, pub: value, token: value, enc_algo: value }),
    ),
  });
  const bytes = fc.oneof(
    fc.uint8Array(),
    envelope.map((plain) => pack(plain as never)),
    load.map((plain) => a.envelope(plain as never)),
  );
  await fc.assert(
    fc.asyncProperty(bytes, async (sent) => {
      await relay.request(Buffer.from(sent)).catch(refused);
      await relay.signIn(Buffer.from(sent)).catch(refused);
    }),
    { seed: 1, numRuns: 600 },
  );
  expect((await a.pillar()).get('secret')).toBe('of-a');
});
