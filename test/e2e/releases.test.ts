import { createHash, randomBytes } from 'node:crypto';
import { chmodSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, it } from 'vitest';
import { type Minion, startMinion } from '../support/minion.ts';
import { textOf } from '../support/processes.ts';
import { type Stack, saltern, startStack, waitFor } from '../support/stack.ts';

const FILES = {
  master: {
    auto_accept: true,
    file_roots: { base: ['salt'], dev: ['dev', 'salt'] },
    pillar_roots: { base: ['pillar'], dev: ['pillar-dev'] },
  },
  'pillar/top.sls': "base:\n  '*': [app]\n",
  'pillar/app.sls': "version: 1\nhost: {{ grains['id'] }}\n",
  'pillar-dev/top.sls': "dev:\n  '*': [debug]\n",
  'pillar-dev/debug.sls': 'debug: True\n',
  'salt/_modules/greet.py': 'def hello(name):\n    return f"hello {name}"\n',
  'salt/_grains/rack.py': 'def rack():\n    return {"rack": 7}\n',
  'salt/_states/greet.py':
    'def said(name):\n    return {"name": name, "result": True, "changes": {}, "comment": __salt__["greet.hello"](name)}\n',
  'salt/top.sls': "base:\n  '*': [custom]\n",
  'salt/custom.sls': 'rack-{{ grains.rack }}:\n  greet.said\n',
  'salt/site.sls': '{{ opts.root_dir }}/site:\n  file.recurse: [source: salt://site, file_mode: keep]\n',
  'salt/site/which': 'base',
  'salt/site/run.sh': '#!/bin/sh\r\n',
  'salt/site/empty': '',
  'dev/site/which': 'dev',
};

describe('releases, with a real minion', () => {
  let stack: Stack;
  let minion: Minion;
  const exec = async (...args) => (await stack.json('exec', '-t', '90', 'web1', ...args)).web1;
  const version = async () => (await stack.json('pillar', 'web1', '--pillarenv', 'base')).version;
  const inForce = async () => (await stack.json('releases')).find(({ current }) => current).id;

  beforeAll(async () => {
    stack = await startStack({ files: FILES });
    minion = await startMinion(stack, { id: 'web1' }).ready();
  });

  it("syncs the tree's own modules, states and grains for a highstate", async () => {
    expect(Object.values(await exec('state.apply'))).toMatchObject([{ result: true, comment: 'hello rack-7' }]);
    expect(await exec('greet.hello', 'there')).toBe('hello there');
  });

  it('serves each environment its own files and pillar, with modes and large files intact', async () => {
    const big = randomBytes(7 * 1024 * 1024);
    chmodSync(join(stack.config, 'salt/site/run.sh'), 0o750);
    await stack.push({ 'dev/site/big': big });
    await exec('state.apply', 'site', 'saltenv=dev');
    const site = join(minion.root, 'site');
    const digest = (bytes) => createHash('sha256').update(bytes).digest('hex');
    expect(digest(readFileSync(join(site, 'big')))).toBe(digest(big));
    expect(['which', 'run.sh', 'empty'].map((name) => readFileSync(join(site, name), 'utf8'))).toEqual([
      'dev',
      '#!/bin/sh\r\n',
      '',
    ]);
    expect(statSync(join(site, 'run.sh')).mode & 0o777).toBe(0o750);
    await exec('state.apply', 'site');
    expect(textOf(join(site, 'which'))).toBe('base');
    expect(await exec('pillar.items', 'unmask=True', 'pillarenv=dev')).toEqual({ debug: true });
  });

  it('keeps the release in force when a push has a key twice in its pillar', async () => {
    const before = await inForce();
    stack.write({ 'pillar/app.sls': 'version: 2\nhost: a\nversion: 3\n' });
    const { status, stderr } = await stack.saltern('push', stack.config);
    expect([status, stderr]).toEqual([
      1,
      expect.stringContaining("pillar/app.sls:3: error: found conflicting ID 'version'"),
    ]);
    expect([await inForce(), await version()]).toEqual([before, 1]);
    const checked = await saltern(['check', stack.config, '--out', 'json']);
    expect([checked.status, JSON.parse(checked.stdout)]).toMatchObject([
      1,
      { ok: false, findings: [{ level: 'error', file: 'pillar/app.sls', line: 3 }] },
    ]);
  });

  it('serves a push as soon as it returns, and goes back on rollback', async () => {
    const before = await inForce();
    await stack.push({ 'pillar/app.sls': 'version: 2\n' });
    const served = await exec('pillar.items', 'unmask=True');
    expect(served).toEqual({ version: 2, debug: true });
    expect(JSON.parse((await saltern(['check', stack.config, '--id', 'web1', '--out', 'json'])).stdout)).toEqual(
      served,
    );
    expect(await stack.json('releases', 'rollback')).toEqual({ release: before, changed: true });
    expect((await exec('pillar.items', 'unmask=True')).version).toBe(1);
  });
});

it('pushes each change under --watch, and outlives a bad one', async () => {
  const stack = await startStack({ files: { 'salt/a.sls': '' }, args: ['--watch'] });
  const pushes = async () => (await stack.json('releases')).length;
  stack.write({ 'salt/a.sls': '{% if %}' });
  await waitFor(() => stack.child.stderr.includes('salt/a.sls:1: error'));
  expect(await pushes()).toBe(1);
  stack.write({ 'salt/a.sls': 'a: test.nop' });
  await waitFor(async () => (await pushes()) === 2, { interval: 500 });
});
