import { createPublicKey, generateKeyPairSync } from 'node:crypto';
import { existsSync, readFileSync, rmSync, statSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { beforeAll, describe, expect, it } from 'vitest';
import { builtPackage } from '../support/build.ts';
import { type Minion, startMinion } from '../support/minion.ts';
import { Child, freePort, run, showOnFailure, tempDir, textOf, writeFiles } from '../support/processes.ts';
import { Stack, waitFor } from '../support/stack.ts';
import { saltBin } from '../support/tools.ts';

const IDS = ['db1', 'web1'];

const TREES = {
  'srv/pillar/top.sls': "base:\n  '*': [common]\n  'role:db':\n    - match: grain\n    - db\n",
  'srv/pillar/map.jinja': "{% set pkg = salt['grains.filter_by']({'db': 'postgres', 'web': 'nginx'}, grain='role') %}",
  'srv/pillar/common.sls': `{% from 'map.jinja' import pkg %}
{% set ports = [80] %}{% do ports.append(443) %}
pkg: {{ pkg }}
ports: {{ ports }}
greeting: {{ 'héllo {}'.format(grains['id']) }}
surprises: {mode: 0644, at: 12:30, flag: yes, n: 1_000, day: 2024-01-02, ver: 1.10}
mine_functions: {test.ping: []}
`,
  'srv/pillar/db.sls': 'db:\r\n  size: 1.0\r\n  id: 9007199254740993',
  'srv/salt/top.sls': "base:\n  '*': [motd]\n",
  'srv/salt/motd/init.sls': `{{ opts.root_dir }}/motd:
  file.managed:
    - source: salt://motd/motd.j2
    - template: jinja
`,
  'srv/salt/motd/motd.j2': '{{ pillar.greeting }} {{ pillar.pkg }} {{ pillar.ports }}\n',
};

function newKey() {
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  const pub = createPublicKey(privateKey).export({ type: 'spki', format: 'pem' });
  return { pem: privateKey.export({ type: 'pkcs1', format: 'pem' }), pub };
}

describe('an estate that moves from a stock master and back', { timeout: 240_000 }, () => {
  const root = tempDir(TREES);
  const configDir = join(root, 'etc/salt');
  const pki = join(configDir, 'pki/master');
  let master: Child;
  let minions: Minion[];
  let stack: Stack;
  let oldPillars: string;

  const startMaster = () => new Child(saltBin('salt-master'), ['-c', configDir]);
  const salt = async (...args) =>
    (await run(saltBin('salt'), ['-c', configDir, '-t', '30', '--out', 'json', '--static', '-L', IDS.join(), ...args]))
      .stdout;
  const motds = () => minions.map(({ root }) => textOf(join(root, 'motd')));
  const MOTDS = ['héllo db1 postgres [80, 443]\n', 'héllo web1 nginx [80, 443]\n'];
  const removeMotds = () => {
    for (const { root } of minions) rmSync(join(root, 'motd'));
  };

  beforeAll(async () => {
    const site = { retPort: await freePort(), publishPort: await freePort() };
    const signing = newKey();
    writeFiles(configDir, {
      master: {
        root_dir: root,
        user: userInfo().username,
        interface: '127.0.0.1',
        ret_port: site.retPort,
        publish_port: site.publishPort,
        pki_dir: '/etc/salt/pki/master',
        cachedir: '/var/cache/salt/master',
        sock_dir: '/run',
        log_file: '/master.log',
        id: 'master',
        enable_fqdns_grains: false,
        worker_threads: 3,
        gather_job_timeout: 2,
        master_sign_pubkey: true,
        file_roots: { base: [join(root, 'srv/salt')] },
        pillar_roots: { base: [join(root, 'srv/pillar')] },
      },
      'master.d/accept.conf': { auto_accept: true },
      'pki/master/master_sign.pem': signing.pem,
      'pki/master/master_sign.pub': signing.pub,
      'pki/master/minions/retired': newKey().pub,
      'pki/master/minions_pre/waiting': newKey().pub,
      'pki/master/minions_rejected/banned': newKey().pub,
    });
    master = startMaster();
    showOnFailure('salt-master', () => textOf(join(root, 'master.log')) + master.stderr);
    minions = IDS.map((id) =>
      startMinion(site, {
        id,
        config: { grains: { role: id.slice(0, -1) }, verify_master_pubkey_sign: true, always_verify_signature: true },
        files: { 'pki/minion/master_sign.pub': signing.pub },
      }),
    );
    await Promise.all(minions.map((minion) => minion.ready()));
    oldPillars = await salt('pillar.items', 'unmask=True');
    await salt('state.apply');
    await waitFor(() => IDS.every((id) => existsSync(join(root, `var/cache/salt/master/mine/${id}.p`))));
    await master.stop();
    // Only the imported keys can let the minions in.
    writeFiles(configDir, { 'master.d/accept.conf': null });
    const bin = join(await builtPackage(), 'bin/saltern.js');
    stack = new Stack({ config: configDir, args: ['--import', configDir] }, bin, site.retPort, site.publishPort);
    await stack.start();
  }, 300_000);

  it('has its keys, grains and mine in Saltern', async () => {
    expect(await stack.json('key', '-L')).toEqual({
      minions: ['db1', 'retired', 'web1'],
      minions_pre: ['waiting'],
      minions_rejected: ['banned'],
      minions_denied: [],
    });
    expect(await stack.json('import', configDir)).toMatchObject({
      keys: { accepted: 3 },
      grains: 2,
      mine: 2,
      conflicts: [],
    });
    await stack.ok('key', '-y', '-d', 'retired');
  });

  it('is shown to have the same pillars, and a difference is named without its value', async () => {
    writeFiles(root, { 'same.json': oldPillars, 'other.json': oldPillars.replace('postgres', 'hush') });
    expect(await stack.ok('pillar', '--compare', join(root, 'same.json'))).toContain('2 of 2 pillars the same');
    const { status, stdout } = await stack.saltern('pillar', '--compare', join(root, 'other.json'));
    expect([status, stdout]).toEqual([1, expect.stringMatching(/^db1 +pkg +the values differ$/m)]);
    expect(stdout).not.toMatch(/hush|postgres/);
  });

  it('runs a highstate with an identical pillar, on minions that were never restarted', async () => {
    expect(motds()).toEqual(MOTDS);
    removeMotds();
    await stack.ok('exec', '*', 'state.apply', '--wait-online', '120', '-t', '150');
    expect(motds()).toEqual(MOTDS);
    const pillars = await stack.ok('exec', '*', 'pillar.items', 'unmask=True', '--out', 'json', '-t', '60');
    expect(JSON.parse(pillars)).toEqual(JSON.parse(oldPillars));
    expect(pillars).toMatch(/"size": 1\.0,\s+"id": 9007199254740993/);
  });

  it('goes back to a stock master with what export wrote', async () => {
    const updated = await stack.json('export', configDir);
    expect(updated.superseded).toEqual([expect.stringMatching(/superseded-\d+\/minions\/retired$/)]);

    const signing = {
      'master_sign.pem': readFileSync(join(pki, 'master_sign.pem')),
      'master_sign.pub': textOf(join(pki, 'master_sign.pub')),
    };
    rmSync(pki, { recursive: true });
    await stack.ok('export', pki);
    expect(statSync(join(pki, 'master.pem')).mode & 0o777).toBe(0o400);
    writeFiles(pki, signing);
    await stack.stop();
    master = startMaster();

    const answers = async () => (await salt('-t', '2', 'test.ping')).match(/true/g)?.length === IDS.length;
    await waitFor(answers, { timeout: 150_000, interval: 1000 });
    removeMotds();
    await salt('state.apply');
    expect(motds()).toEqual(MOTDS);
    expect(JSON.parse(await salt('pillar.items', 'unmask=True'))).toEqual(JSON.parse(oldPillars));
    for (const minion of minions) expect(minion.log().match(/Setting up the Salt Minion/g)).toHaveLength(1);
  });
});
