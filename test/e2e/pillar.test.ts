import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { startJsonSource } from '../support/json-source.ts';
import { type Minion, startMinion } from '../support/minion.ts';
import { type Stack, startStack, waitFor } from '../support/stack.ts';

const source = await startJsonSource('{"users": ["ada"]}');
let stack: Stack;
let minion: Minion;

beforeAll(async () => {
  stack = await startStack({
    files: {
      master: {
        auto_accept: true,
        ext_pillar: [{ http_json: { url: `${source.url}/%s` } }],
        saltern: { pillar_wait: '3s' },
      },
      'pillar/top.sls': "base: {'*': [site]}",
      'pillar/site.sls': "site: Zürich\npeers: {{ salt['mine.get']('*', 'address') | json }}\n",
      'salt/top.sls': "base: {'*': [users]}",
      'salt/users.sls': `{{ opts.root_dir }}/users:
  file.managed:
    - contents: "{{ salt['pillar.get']('users', []) | join(',') }}"
`,
    },
  });
  const mine_functions = {
    address: [{ mine_function: 'test.echo' }, '10.0.0.1'],
    hidden: [{ mine_function: 'test.echo' }, 'for databases', { allow_tgt: 'db*' }],
  };
  minion = await startMinion(stack, { id: 'web1', config: { mine_functions } }).ready();
});

afterAll(() => source.stop());

const onDaemon = async (...call) => (await stack.json('exec', 'web1', ...call)).web1;
const usersFile = () => readFileSync(join(minion.root, 'users'), 'utf8').trim();

describe('the mine, with a real minion', () => {
  it('holds what the minion sends, within its ACL, and feeds the pillar', async () => {
    await onDaemon('mine.update');
    expect(await onDaemon('mine.get', 'web*', 'address,hidden')).toEqual({ address: { web1: '10.0.0.1' } });
    expect(await stack.json('pillar', 'web1')).toEqual({ site: 'Zürich', peers: { web1: '10.0.0.1' }, users: ['ada'] });

    await onDaemon('mine.delete', 'address');
    expect(await onDaemon('mine.get', 'web*', 'address')).toEqual({});
  });
});

describe('one of two pillar sources answers 503', () => {
  it('runs no state on defaults, keeps the last good pillar, and refreshes it unasked afterwards', async () => {
    await onDaemon('state.apply');
    expect(usersFile()).toBe('ada');

    source.status = 503;
    const runs = await Promise.all([
      stack.saltern('exec', 'web1', 'state.apply'),
      minion.call('pillar.get', 'users'),
      minion.call('state.apply', 'users'),
    ]);
    runs.push(await stack.saltern('exec', 'web1', 'state.apply', 'users'));
    for (const { status, stdout, stderr } of runs) {
      expect(stdout + stderr).toContain(`${source.url} answered 503`);
      expect(status).not.toBe(0);
    }
    expect(usersFile()).toBe('ada');
    expect(await onDaemon('pillar.raw', 'users')).toEqual(['ada']);

    Object.assign(source, { status: 200, body: '{"users": ["ada", "grace"]}' });
    await waitFor(async () => (await onDaemon('pillar.raw', 'users')).includes('grace'), { interval: 1000 });
  });
});
