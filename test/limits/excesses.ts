/** Input past each limit, sent to the real handlers. Each gives, or throws, what its sender or the operator is told. */
import { MAX_MESSAGE_BYTES } from '../../lib/link/protocol.ts';
import { DAY } from '../../lib/master/time.ts';
import { toPlain } from '../../lib/salt/value.ts';
import { pack } from '../../lib/salt/wire/msgpack.ts';
import { parseYaml } from '../../lib/salt/yaml/index.ts';
import type { FakeMinion, FakeStack } from '../support/fake-stack.ts';
import { keyPair } from '../support/simulated-minion.ts';

/** The pillar is whatever the minion's grain `shape` asks for. */
export const ESTATE = {
  master: 'auto_accept: true\npillar_safe_render_error: false',
  'pillar/top.sls': "base: {'*': [shape]}",
  'pillar/shape.sls': `
{% set shape = grains.get('shape') %}
{% if shape == 'loop' %}{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}{% endif %}
{% if shape == 'text' %}a: {{ 'x' * 10 ** 10 }}{% endif %}
{% macro down() %}{{ down() }}{% endmacro %}{% if shape == 'recursion' %}{{ down() }}{% endif %}
`,
};

type Excess = (stack: FakeStack, minion: FakeMinion) => Promise<unknown>;

const list = (size: number, item: number) =>
  Buffer.concat([Buffer.of(0xdd), Buffer.from(size.toString(16).padStart(8, '0'), 'hex'), Buffer.alloc(size, item)]);
const notices = async (stack: FakeStack) => JSON.stringify(await stack.call('read/status'));
const pillar =
  (shape: string): Excess =>
  async (_, minion) =>
    JSON.stringify(toPlain(await minion.pillar({ grains: { shape } })));
const target =
  (expression: string): Excess =>
  (stack) =>
    stack.call('run/publish', { target: { expression, type: 'compound' }, fun: 'test.ping', arg: pack([]) });

export const EXCESSES: Record<string, [Excess, RegExp]> = {
  'a million nested lists': [(_, { link }) => link.request(Buffer.alloc(1e6, 0x91)), /nested more than 200/],
  'four million empty maps': [(_, { link }) => link.request(list(4e6, 0x80)), /more than 2000000 values/],
  'a list that claims four billion items': [
    (_, { link }) => link.request(Buffer.of(0xdd, 0xff, 0xff, 0xff, 0xff)),
    /ends in the middle/,
  ],
  'a large sign-in': [(_, { link }) => link.signIn(list(4e6, 0x80)), /64 kB/],
  'a large upload': [
    (_, { link }) => link.post('link', { bytes: MAX_MESSAGE_BYTES + 1 }, { action: 'upload' }),
    /64 MB/,
  ],
  'large arguments': [(stack) => stack.publish('*', 'test.echo', { arg: ['x'.repeat(3.5 * 2 ** 20)] }), /3 MB/],
  'deep arguments': [
    (stack) => {
      const arg = Buffer.concat([Buffer.alloc(200, 0x91), Buffer.of(1)]);
      return stack.call('run/publish', { target: { expression: '*', type: 'glob' }, fun: 'test.arg', arg });
    },
    /arguments may be nested 100 levels/,
  ],
  'many retries': [(stack) => stack.publish('*', 'test.ping', { retries: 101 }), /100 times at most/],
  'a long wait': [(stack) => stack.publish('*', 'test.ping', { waitOnlineMs: 31 * DAY }), /30 days at most/],
  'a deep target': [target(`${'( '.repeat(10_000)}a${' )'.repeat(10_000)}`), /100/],
  'a long target': [target(`${'a or '.repeat(500_000)}a`), /50,?000/],
  'many events in a request': [
    async (stack, minion) => {
      await minion.send({ cmd: '_minion_event', events: Array(100_000).fill({ tag: 'app/x', data: {} }) });
      return notices(stack);
    },
    /those after 1000 were dropped/,
  ],
  'a long tag': [
    async (stack, minion) => {
      await minion.event('x'.repeat(1e6));
      return notices(stack);
    },
    /without a usable tag/,
  ],
  'many pending keys': [
    async (stack) => {
      await stack.push({ ...ESTATE, master: 'pillar_safe_render_error: false' });
      const relay = await stack.relay('small', { maxPending: 3 });
      for (let n = 0; n < 30; n++) await relay.minion(`new${n}`, { keys: keyPair(1) }).signIn();
      return `${(await stack.keys()).pending.length} pending; ${await notices(stack)}`;
    },
    /^3 pending.*has its 3 pending keys/,
  ],
  'an endless template': [pillar('loop'), /5,?000,?000 steps|10 s/],
  'a template that makes ten gigabytes': [pillar('text'), /16,?000,?000|5,?000,?000/],
  'a macro that calls itself': [pillar('recursion'), /150/],
  'deep YAML': [async () => parseYaml('['.repeat(100_000), 'a.sls'), /more than 100 deep/],
  'YAML aliases that stand for a billion values': [
    async () => {
      const levels = Array.from({ length: 9 }, (_, n) => `a${n + 1}: &a${n + 1} [${`*a${n}, `.repeat(10)}]`);
      return parseYaml(['a0: &a0 x', ...levels].join('\n'), 'a.sls');
    },
    /1,?000,?000/,
  ],
};
