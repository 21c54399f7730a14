import { createPublicKey, generateKeyPairSync, verify } from 'node:crypto';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { exportMaster } from '../../../lib/cli/estate/export.ts';
import { importMaster } from '../../../lib/cli/estate/import.ts';
import { listMinions } from '../../../lib/master/keys/fleet.ts';
import { findMasterKey, masterKey } from '../../../lib/master/keys/master-key.ts';
import { migrationActions } from '../../../lib/master/migration/actions.ts';
import { readMinionData, storeMinionData } from '../../../lib/master/minion-data/minion-data.ts';
import { dict } from '../../../lib/salt/value.ts';
import { pack } from '../../../lib/salt/wire/msgpack.ts';
import { clientOf } from '../../support/estate.ts';
import { fakeMaster } from '../../support/fake-master.ts';
import { tempDir, textOf } from '../../support/processes.ts';

const [own, signing, web, other] = Array.from({ length: 4 }, () => {
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 1024 });
  const pub = createPublicKey(privateKey).export({ type: 'spki', format: 'pem' });
  return { privateKey, pem: privateKey.export({ type: 'pkcs1', format: 'pem' }), pub };
});
const PKI = { 'master.pem': own.pem, 'master.pub': own.pub, 'minions/web1': web.pub };
const under = (folder, files) =>
  Object.fromEntries(Object.entries(files).map(([name, text]) => [`${folder}/${name}`, text]));
const grains = dict({ os: 'Debian', id: 'web1' });

function setUp() {
  const { master } = fakeMaster();
  const client = clientOf(master, migrationActions);
  return { master, client, bring: (files, options?) => importMaster(client, tempDir(files), options) };
}

describe('import', () => {
  it.each([
    [
      'a config folder that names both',
      { master: 'pki_dir: k\ncachedir: c', ...under('k', PKI), 'c/grains/web1.p': pack(grains) },
    ],
    [
      'a copy of the file system of 3006',
      { ...under('etc/salt/pki/master', PKI), 'var/cache/salt/master/minions/web1/data.p': pack({ grains }) },
    ],
  ])('finds the keys and the cache from %s', async (_where, files) => {
    const { master, bring } = setUp();
    expect(await bring(files)).toMatchObject({ keys: { accepted: 1 }, grains: 1 });
    expect((await masterKey(master)).publicPem).toBe(own.pub);
    expect((await readMinionData(master, ['web1']))[0].grains).toEqual(grains);
  });

  it('reads keys that were saved on Windows, and passes over a damaged pending key or cache file', async () => {
    const windows = (text) => `\ufeff${text.replaceAll('\n', ' \r\n')}`;
    const files = { 'master.pem': windows(own.pem), 'minions/web1': windows(web.pub), 'minions_pre/x': 'junk' };
    const imported = await setUp().bring({ ...files, 'cache/grains/web1.p': pack(grains).subarray(0, 5) });
    expect(imported).toMatchObject({ keys: { accepted: 1, pending: 0 }, grains: 0 });
  });

  it('signs the public key as a minion verifies it', async () => {
    const { master, bring } = setUp();
    await bring({ ...PKI, 'master_sign.pem': signing.pem });
    const signature = Buffer.from((await masterKey(master)).signature, 'base64');
    expect(verify('sha1', Buffer.from(own.pub.trim()), signing.pub, signature)).toBe(true);
  });

  it.each([
    ['no master key', { 'master.pem': null }],
    ['a damaged accepted key', { 'minions/db1': 'junk' }],
    ['a public key of another pair', { 'master.pub': other.pub }],
    [
      'a passphrase',
      {
        'master.pem': own.privateKey.export({
          type: 'pkcs8',
          format: 'pem',
          cipher: 'aes-128-cbc',
          passphrase: 'hush',
        }),
      },
    ],
  ])('changes nothing when there is %s', async (_what, files) => {
    const { master, bring } = setUp();
    await expect(bring({ ...PKI, ...files })).rejects.toMatchObject({ exitStatus: 1 });
    expect([await findMasterKey(master), await listMinions(master)]).toEqual([undefined, []]);
  });

  it('keeps what Saltern has decided and learnt since', async () => {
    const { master, bring } = setUp();
    await bring({ ...PKI, 'minions/db1': web.pub });
    await storeMinionData(master, 'web1', { grains });
    const stale = pack({ os: 'older' });
    const again = await bring({
      ...PKI,
      'minions/db1': other.pub,
      'cache/grains/web1.p': stale,
      'cache/grains/db1.p': stale,
    });
    expect(again.conflicts).toEqual(['db1']);
    expect((await readMinionData(master, ['web1', 'db1'])).map((data) => data?.grains)).toEqual([grains, undefined]);
  });
});

describe('export', () => {
  const files = {
    ...PKI,
    'minions_pre/café 1': other.pub,
    'minions_rejected/old': web.pub,
    'minions_denied/web1': other.pub,
  };

  it('gives back every key that was imported', async () => {
    const { client, bring } = setUp();
    await bring(files);
    const dir = join(tempDir(), 'new/pki');
    await exportMaster(client, dir);
    for (const [name, text] of Object.entries(files)) expect(textOf(join(dir, name)), name).toBe(text);
  });

  it('moves aside the keys that Saltern does not have', async () => {
    const { client, bring } = setUp();
    await bring(PKI);
    const dir = tempDir({ ...PKI, 'minions/web1': other.pub, 'minions/deleted': other.pub });
    const { superseded } = await exportMaster(client, dir);
    expect(superseded.map(textOf)).toEqual([other.pub, other.pub]);
    expect([readdirSync(join(dir, 'minions')), textOf(join(dir, 'minions/web1'))]).toEqual([['web1'], web.pub]);
  });

  it("leaves another master's folder alone", async () => {
    const { client, bring } = setUp();
    await bring(PKI);
    const dir = tempDir({ 'master.pem': other.pem });
    await expect(exportMaster(client, dir)).rejects.toThrow('another master');
    expect(readdirSync(dir)).toEqual(['master.pem']);
  });
});
