import { randomBytes } from 'node:crypto';
import { chmodSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { beforeAll, describe, expect, it } from 'vitest';
import { FILE_COMMANDS } from '../../../lib/master/files/commands.ts';
import { bytesOf, dict, toPlain } from '../../../lib/salt/value.ts';
import { pack, unpack } from '../../../lib/salt/wire/msgpack.ts';
import { pushFiles } from '../../support/estate.ts';
import { fakeMaster } from '../../support/fake-master.ts';
import { tempDir, writeFiles } from '../../support/processes.ts';
import { askSalt } from '../../support/salt-python.ts';

const BIG = randomBytes(2 * 1024 * 1024 + 5);

function tree() {
  const dir = tempDir({
    'one/top.sls': '',
    'one/both': 'one',
    'one/web/run.sh': '#!/bin/sh\r\n',
    'one/web/café 1?.txt': '\ufeffé',
    'one/webapp/x.swp': '',
    'one/\uff5e': '',
    'one/\u{1f600}': '',
    'one/.gitignore': 'built\n',
    'one/built': 'ignored by git',
    'one/cache/x': '',
    'one/big': BIG,
    'two/both': 'two',
    'two/only': 'two',
    'dev/both': 'dev',
    'any/qa/salt/both': 'qa',
    'outside/file': 'outside',
    'pillar/secret.sls': 'password: hush',
  });
  mkdirSync(join(dir, 'one/empty'));
  chmodSync(join(dir, 'one/web/run.sh'), 0o750);
  for (const [link, target] of Object.entries({ near: 'both', folder: 'web', far: join(dir, 'outside/file') })) {
    symlinkSync(target, join(dir, 'one', link));
  }
  return dir;
}

async function serve(dir, options) {
  const { master } = fakeMaster();
  writeFiles(dir, { master: { pillar_roots: { base: ['pillar'] }, ...options } });
  await pushFiles(master, dir);
  return async (command, load) => unpack(pack((await FILE_COMMANDS[command](master, { load: dict(load) })).sealed));
}

const SALT = `
import salt.config, salt.fileserver
servers = {}
def answer(cache, options, command, load):
    if cache not in servers:
        opts = salt.config.apply_master_config({**options, "id": "master", "root_dir": cache, "cachedir": cache})
        servers[cache] = salt.fileserver.Fileserver(opts)
    result = getattr(servers[cache], command.strip("_"))(load)
    if command == "_file_find":
        return [result["rel"], result.get("stat", [0])[0]]
    return sorted(result) if command == "_file_envs" else result
`;

describe("the file server, beside Salt's own on the same folders", () => {
  const dir = tree();
  const at = (...paths) => paths.map((path) => join(dir, path));
  const file_roots = { base: at('one', 'two'), dev: at('d*v', 'two'), 2024: at('dev') };
  const paths = [
    'both',
    'only',
    'near',
    'far',
    'folder/run.sh',
    'web/run.sh',
    'web//./run.sh',
    'built',
    'top.sls',
    'web',
  ];
  const odd = ['|web/café 1?.txt', 'both?saltenv=dev', 'webapp/x.swp', 'cache/x', 'missing', 'web/../both', 'both/'];
  const requests = ['base', 'dev', '2024', 'qa', 'unknown'].flatMap((saltenv) => [
    ...['_file_list', '_dir_list', '_file_list_emptydirs', '_symlink_list'].flatMap((command) =>
      ['', 'web', '/web/', 'n'].map((prefix) => [command, { saltenv, prefix }]),
    ),
    ...['_file_hash', '_file_find', '_serve_file'].flatMap((command) =>
      [...paths, ...odd].map((path) => [command, { saltenv, path, loc: 0 }]),
    ),
    ['_file_envs', {}],
  ]);

  it.each([
    ['by default', {}],
    [
      'with ignored files',
      { file_ignore_glob: ['*.swp'], file_ignore_regex: ['(^|/)cache($|/)'], hash_type: 'sha512' },
    ],
    ['with __env__', { file_roots: { base: at('one'), __env__: at('any/__env__/salt', 'two') } }],
  ])('gives the same answers %s', async (_how, more) => {
    const options = { file_roots, ...more };
    const ask = await serve(dir, options);
    const cache = tempDir();
    const expected = askSalt(
      SALT,
      requests.map((request) => [cache, options, ...request]),
    );
    for (const [index, [command, load]] of requests.entries()) {
      let answer = await ask(command, load);
      if (command === '_file_find') answer = [answer.get('rel'), answer.get('stat')?.[0] ?? 0];
      if (command === '_file_envs') answer.sort();
      // Salt finds a file whose path names another environment, and then fails to serve it.
      if (command === '_serve_file' && load.path.includes('?saltenv')) continue;
      expect(toPlain(answer), `${command} ${JSON.stringify(load)}`).toEqual(toPlain(expected[index]));
    }
  });
});

describe('the file server', () => {
  const dir = tree();
  const file_roots = { base: ['one'], dev: ['dev'] };
  let ask: Awaited<ReturnType<typeof serve>>;
  beforeAll(async () => {
    ask = await serve(dir, { file_roots, failhard: true, nodegroups: { web: 'web*' } });
  });

  it.each([undefined, 6])('serves a large file in pieces, with gzip %s', async (gzip) => {
    let received = Buffer.alloc(0);
    for (let data: Buffer; data?.length !== 0; received = Buffer.concat([received, data])) {
      const reply = await ask('_serve_file', { path: 'big', saltenv: 'base', loc: received.length, gzip });
      data = reply.get('gzip') ? gunzipSync(reply.get('data')) : bytesOf(reply.get('data'));
    }
    expect(received.equals(BIG)).toBe(true);
  });

  const nothing = async (load) => {
    expect(await ask('_file_hash', load)).toBe('');
    expect(await ask('_file_hash_and_stat', load)).toEqual(['', null]);
    expect(toPlain(await ask('_serve_file', { ...load, loc: 0 }))).toEqual({ data: '', dest: '' });
  };

  it.each([
    '../pillar/secret.sls',
    '|../pillar/secret.sls',
    'web/../../master',
    '..',
    '/both',
    join(dir, 'one/both'),
    '..\\master',
    'both\0',
    'both?saltenv=../two',
    '__proto__',
    '',
    7,
    ['both'],
    null,
  ])('has nothing at the path %j', (path) => nothing({ path, saltenv: 'base' }));

  it.each(['../two', '/', '', 'constructor', '__proto__', '__env__', 'base\0', null, ['base'], { base: 1 }])(
    'has nothing in the environment %j',
    async (saltenv) => {
      await nothing({ path: 'both', saltenv });
      expect(await ask('_file_list', { saltenv })).toEqual([]);
    },
  );

  it.each([-1, 1.5, '0', null, 2 ** 50])('gives no data at the offset %j', async (loc) => {
    expect((await ask('_serve_file', { path: 'both', saltenv: 'base', loc })).get('data')).toHaveLength(0);
  });

  it('never mixes two environments', async () => {
    const read = async (saltenv) => bytesOf((await ask('_serve_file', { path: 'both', saltenv, loc: 0 })).get('data'));
    expect(`${await read('base')} ${await read('dev')} ${await read('base')}`).toBe('one dev one');
  });

  it('keeps what lies outside a root unserved when links are not followed', async () => {
    const strict = await serve(dir, { file_roots, fileserver_followsymlinks: false });
    expect(await strict('_file_hash', { path: 'far', saltenv: 'base' })).toBe('');
    expect([...(await strict('_symlink_list', { saltenv: 'base' })).keys()]).toEqual(['far', 'folder', 'near']);
  });

  it('hands minions the options of their state compiler', async () => {
    expect(toPlain(await ask('_master_opts', {}))).toMatchObject({
      file_roots: { base: [], dev: [] },
      renderer: 'jinja|yaml',
      state_top: 'top.sls',
      failhard: true,
      nodegroups: { web: 'web*' },
    });
    expect((await ask('_master_opts', { env_only: true })).has('renderer')).toBe(false);
  });
});
