import { execFileSync } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { previewPillar } from '../../../lib/cli/estate/preview.ts';
import { toPlain } from '../../../lib/salt/value.ts';
import { readEstate } from '../../support/estate.ts';
import { tempDir, writeFiles } from '../../support/processes.ts';

function repository(files) {
  const dir = tempDir();
  const identity = ['-c', 'user.name=test', '-c', 'user.email=test@example.com', '-c', 'commit.gpgsign=false'];
  const git = (...args) =>
    execFileSync('git', ['-C', dir, ...identity, ...args], { stdio: 'pipe' })
      .toString()
      .trim();
  const commit = (more, branch?: string) => {
    if (branch) git('switch', '-c', branch);
    writeFiles(dir, more);
    git('add', '.');
    git('commit', '-m', 'change');
    return git('rev-parse', 'HEAD');
  };
  git('init', '-b', 'master');
  return { url: `file://${dir}`, dir, git, commit, first: commit(files) };
}

describe('gitfs_remotes', () => {
  const repo = repository({ 'states/a': 'first', README: '', '.gitattributes': '* export-ignore\n' });
  repo.git('tag', '-a', 'v1', '-m', 'v1');
  symlinkSync('a', join(repo.dir, 'states/link'));
  const second = repo.commit({ 'states/a': 'second' });
  const dev = repo.commit({ 'states/a': 'dev' }, 'dev');
  writeFiles(repo.dir, { 'states/a': 'not committed' });
  const read = (remote, more = '', files = {}) =>
    readEstate({
      master: `fileserver_backend: [roots, git]\ngitfs_root: states\n${more}\ngitfs_remotes: [${remote}]`,
      ...files,
    });

  it('serves each branch and tag as an environment, and records the commits', async () => {
    const { served, draft, index } = await read(repo.url);
    expect(served).toEqual({
      base: { '.keep': '', a: 'second', link: 'second' },
      dev: { a: 'dev', link: 'dev' },
      v1: { a: 'first' },
    });
    expect(index.environment('dev').links).toEqual([['link', 'a']]);
    const commits = draft.release.manifest.commits.map(({ ref, commit }) => [ref, commit]);
    expect(Object.fromEntries(commits)).toEqual({ master: second, dev, v1: repo.first });
  });

  it('gives way to an earlier backend', async () => {
    expect((await read(repo.url, '', { 'salt/a': 'local' })).served.base.a).toBe('local');
  });

  it("follows a remote's own options", async () => {
    const options = `[base: '${repo.first}', mountpoint: 'salt://f', user: me, saltenv: [qa: [ref: dev]]]`;
    const { served } = await read(`{'${repo.url}': ${options}}`, "gitfs_saltenv_blacklist: ['v\\d', master]");
    expect(served).toEqual({ base: { '.keep': '', 'f/a': 'first' }, qa: { 'f/a': 'dev', 'f/link': 'dev' } });
  });

  it('serves all_saltenvs in every environment', async () => {
    const more = 'file_roots: {prod: [salt]}';
    expect((await read(`{'${repo.url}': [all_saltenvs: v1]}`, more)).served.prod).toEqual({ '.keep': '', a: 'first' });
  });

  it.each([
    [`file://${tempDir()}/gone`, /^master:4: error: cannot fetch/],
    [`{'${repo.url}': [base: main]}`, /has no 'main'/],
    [`{'${repo.url}': [mountpont: x]}`, /did you mean mountpoint/],
  ])('is refused by name: %#', async (remote, error) => {
    expect((await read(remote)).errors).toEqual([expect.stringMatching(error)]);
  });
});

describe('the git ext_pillar', () => {
  const top = (env, sls) => `${env}:\n  '*': [${sls}]\n`;
  const one = repository({ 'p/top.sls': top('base', 'a, shared'), 'p/a.sls': 'a: one\nboth: one' });
  one.commit({ 'p/top.sls': top('dev', 'a'), 'p/a.sls': 'a: dev' }, 'dev');
  const two = repository({ 'top.sls': top('base', 'b'), 'b.sls': 'both: two', 'shared.sls': 'shared: two' });
  const pillarOf = async (master) => {
    const { draft, errors } = await readEstate({ master });
    return draft ? toPlain((await previewPillar(draft, 'web1', new Map())).pillar) : errors;
  };

  it('compiles each repository with its own top file, and lets it include from the others', async () => {
    const master = `ext_pillar: [git: [{'master ${one.url}': [root: p]}, 'master ${two.url}']]`;
    expect(await pillarOf(master)).toEqual({ a: 'one', both: 'two', shared: 'two' });
  });

  it('takes the branch from pillarenv for __env__', async () => {
    const master = `pillarenv: dev\next_pillar: [git: [{'__env__ ${one.url}': [root: p]}]]`;
    expect(await pillarOf(master)).toEqual({ a: 'dev' });
  });

  it('is refused when its branch is missing, since the pillar would lack it silently', async () => {
    expect(await pillarOf(`ext_pillar: [git: ['main ${two.url}']]`)).toEqual([
      expect.stringMatching(/no branch or tag 'main'/),
    ]);
  });

  it('is checked, under the name of its remote', async () => {
    const broken = repository({ 'a.sls': 'a: 1\na: 2' });
    expect(await pillarOf(`ext_pillar: [git: ['master ${broken.url}']]`)).toEqual([
      expect.stringContaining(`${broken.url}@master/a.sls:2: error`),
    ]);
  });
});
