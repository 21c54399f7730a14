import { execFileSync } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { generateKey, readPrivateKey } from 'openpgp';
import { describe, expect, it } from 'vitest';
import { toPlain } from '../../../lib/salt/value.ts';
import { unpack } from '../../../lib/salt/wire/msgpack.ts';
import { estateDir, ROOTS, readEstate } from '../../support/estate.ts';
import { tempDir } from '../../support/processes.ts';
import { askSalt } from '../../support/salt-python.ts';

describe('the master file', () => {
  it('is merged with master.d and include as Salt merges them', async () => {
    const dir = estateDir({
      master: 'include: [extra/*.yml]\nmax_minions: 1\nnodegroups: {old: a}\nown: {kept: false}\nid: master\n',
      'master.d/10.conf': 'max_minions: 2\nnodegroups: {web: web*}\nown: {list: [1, 2], a: 1}\n',
      'master.d/20.conf': 'nodegroups: {db: db*}\nown: {list: [2, 3], a: 2}\ninclude: ../nested\n',
      'master.d/30.conf.bak': 'max_minions: 9\n',
      'master.d/.hidden.conf': 'publish_session: 9\n',
      nested: 'publish_session: 7\n',
      'extra/last.yml': 'max_minions: 3\n',
    });
    const keys = ['max_minions', 'nodegroups', 'own', 'publish_session'];
    const source = `
import json, salt.config
def answer(path, keys):
    opts = salt.config.master_config(path)
    return json.loads(json.dumps([opts[key] for key in keys], default=dict))
`;
    const [expected] = askSalt(source, [[join(dir, 'master'), keys]]);
    const { config, warnings } = await readEstate(dir);
    expect(keys.map((key) => toPlain(unpack(config.opts).get(key)))).toEqual(toPlain(expected));
    expect(config.keys).toMatchObject({ maxMinions: 3, publishSessionMs: 7000 });
    expect(warnings[0]).toMatch(/^master:3: warning: nodegroups in master.d\/20.conf replaces this one/);
  });

  it('may be master.d alone', async () => {
    const { config } = await readEstate({ master: null, 'master.d/a.conf': `auto_accept: True\n${ROOTS}` });
    expect(config.keys.autoAccept).toBe(true);
  });

  const text = `# café\nauto_accept: True  \nnodegroups:\n  é: 'web*'\n${ROOTS}`;
  it.each([
    ['CRLF and a BOM', Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`)],
    ['UTF-16', Buffer.from(`\ufeff${text}`, 'utf16le')],
    ['no final newline', Buffer.from(text.trim())],
    ['a Latin-1 comment', Buffer.concat([Buffer.from('# café\n', 'latin1'), Buffer.from(text)])],
  ])('is read with %s', async (_form, master) => {
    const { config } = await readEstate({ master });
    expect([config.keys.autoAccept, config.nodegroups]).toEqual([true, { é: 'web*' }]);
  });

  it.each([
    [{ master: null }, /there is no master file/],
    [{ master: Buffer.from(`${ROOTS}own: café\n`, 'latin1') }, /^master:3: error: this line is not UTF-8/],
    [{ master: Buffer.from('- a\n') }, /^master:1: error: a config file holds/],
    [{ master: 'max_minions: 1\nmax_minions: 2' }, /^master:2: error: found conflicting ID 'max_minions'/],
    [{ master: Buffer.from(`${ROOTS}open_mode:\u00a0False`) }, /^master:3: error: this line has a no-break space/],
    [{ master: Buffer.from('file_roots: {}\n- a') }, /^master:2: error: invalid YAML/],
    [{ master: 'include: master' }, /^master:1: error: include 'master' leads back/],
    [{ master: 'include: gone.conf' }, /^master:1: error: include 'gone.conf' matches no file/],
  ])('is refused when it cannot be read: %#', async (files, error) => {
    expect((await readEstate(files)).errors).toEqual([expect.stringMatching(error)]);
  });

  it('is refused when it is empty and would empty the master', async () => {
    const nowhere = `/srv=${tempDir()}`;
    expect((await readEstate({ master: Buffer.alloc(0) }, [nowhere])).errors).toEqual([
      expect.stringMatching(/is empty/),
    ]);
  });

  it('takes a key whose entries are all commented out as unset', async () => {
    const { errors, config } = await readEstate({
      master: 'reactor:\n# - a\nnodegroups:\nsaltern:\n  reaping:\nengines:',
    });
    expect([errors, config.reactor, config.reaping]).toEqual([[], [], undefined]);
  });
});

describe('its keys', () => {
  it('become the config', async () => {
    const { config } = await readEstate({
      master: `
keep_jobs: 2
nodegroups: [{web: 'G@role:web'}, {pair: [a, 12]}]
peer: {'web.*': [test.ping, {'db*': ['mine.*']}]}
saltern:
  open_mode: [{ids: 'pxe-*', tokens: [lab]}]
  jobs: {deadline: 1h, startup_deadline: 90, startup_retries: 5}
  reaping: {after: 20s}`,
    });
    expect(config).toMatchObject({
      keys: { openMode: [{ ids: ['pxe-*'], tokens: ['lab'] }], autoAccept: [] },
      jobs: { keepMs: 7_200_000, deadlineMs: 3_600_000, startupDeadlineMs: 90_000, startupRetries: 5 },
      reaping: { afterMs: 20_000, everyMs: 2500, maxShare: 0.2, action: 'delete' },
      nodegroups: { web: 'G@role:web', pair: ['a', '12'] },
      peer: [{ minions: 'web.*', grants: [{ functions: ['test.ping'] }, { target: 'db*', functions: ['mine.*'] }] }],
    });
  });

  it('are all reported in one run, each at its own line', async () => {
    const { errors, warnings, notes, draft } = await readEstate({
      master: 'worker_threads: 9\nrest_cherrypy: {port: 8000}\nfile_recv: False\nauto_acept: True\nopen_mode: sure',
      'master.d/a.conf': 'reactor:\n  - a: [start.sls]\n',
      'master.d/b.conf':
        '\nreactor:\n  - b:\n    - gone.sls\nsaltern:\n  reaping:\n    after: 7 weeks\n    evry: 1m\n  job: {}',
      'start.sls': 'run:\n  runner.state.orchestrate:\n    - args: {mods: x}\n',
      'pillar/twice.sls': 'a: 1\nb: 2\na: 3\n',
      'pillar/shell.sls': "\nx: {{ salt['cmd.run']('id') }}\n",
    });
    expect(draft).toBeUndefined();
    expect(errors).toEqual(
      [
        /^master:2: error: rest_cherrypy is not supported: there is no salt-api/,
        /^master:5: error: open_mode: must be True or False/,
        /^master.d\/b.conf:4: error: reactor: gone.sls does not exist/,
        /^master.d\/b.conf:7: error: saltern.reaping.after: '7 weeks' is not a time/,
        /^master.d\/b.conf:8: error: saltern.reaping.evry is not a setting; did you mean every\?/,
        /^master.d\/b.conf:9: error: saltern.job is not a setting; did you mean jobs\?/,
        /^pillar\/shell.sls:2: error: .*cmd.run/,
        /^pillar\/twice.sls:3: error: found conflicting ID 'a'/,
        /^start.sls:\d: error: .*state.orchestrate/,
      ].map((pattern) => expect.stringMatching(pattern)),
    );
    expect(warnings).toEqual([expect.stringMatching(/^master:4: warning: .*did you mean auto_accept\?/)]);
    expect(notes).toEqual([
      expect.stringMatching(/^master:1: .*worker_threads is ignored/),
      expect.stringMatching(/default/),
    ]);
  });

  it.each([
    ['saltren: {reaping: {after: 1d}}', /did you mean saltern/],
    ['reaping: {after: 1d}', /indent it under saltern/],
    ['saltern: {open_mode: True}', /must be a list such as/],
    ['saltern: {open_mode: [{}]}', /give ids, tokens or both/],
    ['saltern: {open_mode: [{ids: , tokens: lab}]}', /ids: must be a name/],
    ['saltern: {open_mode: [{id: a, tokens: lab}]}', /did you mean ids/],
    ['open_mode: True\nsaltern: {open_mode: [{ids: a}]}', /would limit nothing/],
    ['saltern: {reaping: {after: 0}}', /longer than 0/],
    ['saltern: {reaping: {every: 1m}}', /reaping.after: must be a time/],
    ['saltern: {reaping: {after: 1d, max_share: 20}}', /from 0 to 1/],
    ['nodegroups: {loop: N@loop}', /nodegroups.loop/],
    ["peer_run: {'(': [a]}", /peer_run.*\(/],
    ['fileserver_backend: [roots, s3fs]', /only roots and gitfs/],
    ['file_roots: {base: salt}', /file_roots.base: must be a list/],
    ['ext_pillar: [{reclass: {}}]', /reclass is not supported/],
  ])('refuses %s', async (master, error) => {
    expect((await readEstate({ master })).errors).toEqual([expect.stringMatching(error)]);
  });

  it("gives the reaping block that replaces Thorium's key.timeout", async () => {
    const { errors } = await readEstate({
      master: `engines: [{thorium: {}}]\nthorium_roots: {base: [thorium]}\n${ROOTS}`,
      'thorium/clean.sls': 'statreg:\n  status.reg\nkeydel:\n  key.timeout:\n    - reject: 900\n',
    });
    expect(errors.join('\n')).toContain('saltern: {reaping: {after: 900s, action: reject}}');
  });

  it('leave no credential in the release', async () => {
    const { draft } = await readEstate({
      master: `
gitfs_password: hush-git
vault: {url: 'https://vault.example.com', auth: {method: approle, role_id: hush-role, secret_id: hush-secret}}
ext_pillar: [{http_json: {url: 'https://cmdb.example.com/%s', password: hush-http, header_dict: {X-Key: hush-header}}}]
saltern: {consul: {url: 'https://consul.example.com', token: hush-consul}}`,
    });
    const { config, opts } = draft.release.manifest;
    expect(config + Buffer.from(opts)).not.toContain('hush');
    const values = ['consul', 'header', 'http', 'role', 'secret'].map((name) => `hush-${name}`);
    expect([...draft.credentials.values()].sort()).toEqual(values);
  });
});

describe('the files that it names', () => {
  it('give the autosign and autoreject lists', async () => {
    const { config, warnings } = await readEstate({
      master: 'autosign_file: sign\nautoreject_file: reject\nautosign_grains_dir: grains',
      sign: '\ufeffweb*  \r\n\r\n# a comment\r\n  db\\d+',
      reject: 'old # gone\n',
      'grains/uuid': '007\n#x\nabc\n',
    });
    const autosignGrains = [{ grain: 'uuid', values: ['007', 'abc'] }];
    expect(config.keys).toMatchObject({ autosign: ['web*', 'db\\d+'], autoreject: ['old # gone'], autosignGrains });
    expect(warnings).toEqual([expect.stringMatching(/^reject:1: warning: .*comment needs its own line/)]);
  });

  it('must exist, and --map stands in for their paths', async () => {
    const elsewhere = tempDir({ 'states/a.sls': '', 'deeper/b.sls': 'b: 1', reject: 'x' });
    const files = { master: 'autoreject_file: /nowhere/reject\nfile_roots: {base: [/nowhere/states, /nowhere/x/y]}' };
    expect((await readEstate(files)).errors[0]).toMatch(/^master:1: error: .*pass --map \/nowhere\/reject=PATH/);
    const map = [`/nowhere=${elsewhere}`, `/nowhere/x/y/=${elsewhere}/deeper`, '/now=/unused'];
    expect((await readEstate(files, map)).served).toEqual({ base: { 'a.sls': '', 'b.sls': 'b: 1' } });
    await expect(readEstate(files, ['/nowhere'])).rejects.toThrow('--map takes FROM=TO');
  });

  it('are ignored by their path in the config, wherever the checkout is, and never hold a .git', async () => {
    const files = { 'salt/a': '', 'salt/tmp/b': '', 'salt/.git/config': '' };
    const { served } = await readEstate({ ...files, master: "file_ignore_regex: ['/tmp/', 'saltern-', '/\\.keep']" });
    expect(served).toEqual({ base: { a: '' } });
  });

  it('get a warning for a link that leads nowhere or in a circle', async () => {
    const dir = estateDir();
    symlinkSync('gone', join(dir, 'salt/dangling'));
    symlinkSync('.', join(dir, 'salt/loop'));
    const { served, warnings } = await readEstate(dir);
    expect([served.base, warnings.map((warning) => warning.split(':')[0])]).toEqual([
      { '.keep': '' },
      ['salt/dangling', 'salt/loop'],
    ]);
  });

  it('give the reactor its SLS files, by path, glob and salt:// URL', async () => {
    const { config, draft } = await readEstate({
      master: "reactor:\n  - 'salt/minion/*/start': [reactor/*.sls, 'salt://r/c.sls']\n  - other: reactor/a.sls",
      'reactor/b.sls': '',
      'reactor/a.sls': '',
      'salt/r/c.sls': '',
    });
    expect(config.reactor).toEqual([
      { tag: 'salt/minion/*/start', files: ['reactor/a.sls', 'reactor/b.sls', 'salt/r/c.sls'] },
      { tag: 'other', files: ['reactor/a.sls'] },
    ]);
    expect(await draft.release.reactor()).toHaveLength(3);
  });

  const newKey = (passphrase?: string) => generateKey({ userIDs: [{ name: 'salt' }], passphrase });
  const fingerprintOf = async (armoredKey) => (await readPrivateKey({ armoredKey })).getFingerprint();

  it('give gpg keys from an exported file, unless they have a passphrase', async () => {
    const { privateKey, publicKey } = await newKey();
    const { draft } = await readEstate({
      'gpgkeys/key.asc': privateKey.replaceAll('\n', ' \r\n'),
      'gpgkeys/pub': publicKey,
    });
    const [name] = draft.release.config.gpgKeys;
    expect(await fingerprintOf(draft.credentials.get(name))).toBe(await fingerprintOf(privateKey));
    const { errors } = await readEstate({ 'gpgkeys/key.asc': (await newKey('locked')).privateKey });
    expect(errors).toEqual([expect.stringMatching(/^gpgkeys: error: the key \w+ has a passphrase/)]);
  });

  it.skipIf(!hasGpg())('give gpg keys from a GnuPG home, as Salt keeps them', async () => {
    const { privateKey } = await newKey();
    const home = tempDir();
    execFileSync('gpg', ['--homedir', home, '--batch', '--import'], { input: privateKey, stdio: 'pipe' });
    execFileSync('gpgconf', ['--homedir', home, '--kill', 'all']);
    const { draft } = await readEstate({ master: `gpg_keydir: ${home}` });
    expect(await fingerprintOf([...draft.credentials.values()][0])).toBe(await fingerprintOf(privateKey));
  });
});

function hasGpg() {
  try {
    return execFileSync('gpg', ['--version']).length > 0;
  } catch {
    return false;
  }
}
