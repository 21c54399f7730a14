import * as openpgp from 'openpgp';
import { describe, expect, it, vi } from 'vitest';
import { checkTop } from '../../../lib/salt/pillar/index.ts';
import { dict, toPlain } from '../../../lib/salt/value.ts';
import { compile } from './compile.ts';

const tree = (...texts) => ({
  'base/top.sls': `base: {'*': [${texts.map((_, n) => `s${n}`)}]}`,
  ...Object.fromEntries(texts.map((text, n) => [`base/s${n}.sls`, text])),
});

describe('compilePillar', () => {
  it('reports every faulty file at once', async () => {
    const fault = await compile({
      files: tree('a: {{ x }}', 'fine: 1', '#!py\n', Buffer.from('\na: \xe9', 'latin1')),
    }).catch((error) => error);
    expect(fault.errors.map(({ file, line }) => `${file}:${line}`)).toEqual([
      'base/s0.sls:1',
      'base/s2.sls:1',
      'base/s3.sls:2',
    ]);
  });

  it('refuses a broken target, where Salt would silently leave its files out', async () => {
    await expect(compile({ files: { 'base/top.sls': "base: {'web* and': [a]}" } })).rejects.toThrow(/invalid compound/);
  });

  it('asks a source once for each question, and forgets what a suspended attempt changed', async () => {
    const mine = vi.fn(async ({ fun }) => dict({ db1: [fun] }));
    const files = tree(
      "{% do grains.roles.append('x') %}a: {{ [salt['mine.get']('*', 'ip'), salt['mine.get']('*', 'mac'), grains.roles] }}",
      "b: {{ salt.saltutil.runner('mine.get', tgt='*', fun='ip') }}",
    );
    expect(toPlain(await compile({ files, sources: { mine } }))).toEqual({
      a: [{ db1: ['ip'] }, { db1: ['mac'] }, ['web', 'cache', 'x']],
      b: { db1: ['ip'] },
    });
    expect(mine).toHaveBeenCalledTimes(2);
  });

  it("passes a source's outage through, rather than blaming the template", async () => {
    const outage = new Error('down');
    const files = tree("a: {{ salt['vault.read_secret']('secret/a') | default('fallback') }}");
    await expect(compile({ files, sources: { vault: () => Promise.reject(outage) } })).rejects.toBe(outage);
  });

  it('reads sdb:// from Vault, also through config.get', async () => {
    const vault = async (_, [path]) => (path === 'secret/db' ? dict({ password: 'p' }) : null);
    const config = { safe: { driver: 'vault' }, db: 'sdb://safe/secret/db/password' };
    const files = tree("a: {{ salt['sdb.get']('sdb://safe/secret/db') }}\nb: {{ salt['config.get']('db') }}");
    expect(toPlain(await compile({ files, config, sources: { vault } }))).toEqual({ a: { password: 'p' }, b: 'p' });
    await expect(compile({ files, sources: { vault } })).rejects.toThrow(/s0.sls:1: .*profile 'safe'/);
  });

  it("does not let one minion's template change what the next one is given", async () => {
    const files = {
      ...tree("{% import_yaml 'd.yaml' as d %}{% do d.l.append(1) %}a: {{ d.l }}"),
      'base/d.yaml': 'l: []',
    };
    (await compile({ files })).get('a').push('changed');
    expect(toPlain(await compile({ files }))).toEqual({ a: [1] });
  });
});

describe('gpg', async () => {
  const keyPair = () => openpgp.generateKey({ userIDs: [{ name: 'salt' }], format: 'object' });
  const [own, other] = [await keyPair(), await keyPair()];
  const encrypt = async (binary) =>
    openpgp.encrypt({ message: await openpgp.createMessage({ binary }), encryptionKeys: own.publicKey });
  const cipher = await encrypt(Buffer.from('sécret\n'));
  const block = `|\n${cipher.replace(/^/gm, '    ')}`;
  const sourcesOf = ({ privateKey }) => ({ gpgKeys: async () => [privateKey.armor()] });
  const sources = sourcesOf(own);

  it('decrypts blocks, one-line ciphertext and binary data', async () => {
    const binary = JSON.stringify(await encrypt(Buffer.of(0xff, 0)));
    const files = tree(
      `#!yaml|gpg\na:\n  - ${block}\nb: 'pw=${cipher.replaceAll('\n', '\\n').slice(0, -2)}'\nc: ${binary}`,
    );
    expect(toPlain(await compile({ files, sources }))).toEqual({
      a: ['sécret'],
      b: 'pw=sécret',
      c: Buffer.of(0xff, 0),
    });
  });

  it('decrypts only the keys that decrypt_pillar names', async () => {
    const files = tree(`a:\n  b: ${block}\n  c: ${block}`);
    const { a } = toPlain(await compile({ files, sources, config: { decrypt_pillar: ['a:b', { missing: 'gpg' }] } }));
    expect([a.b, a.c.slice(0, 14)]).toEqual(['sécret', '-----BEGIN PGP']);
  });

  it('never hands out ciphertext for a secret', async () => {
    const files = tree(`#!yaml|gpg\na: ${block}`);
    await compile({ files, sources });
    await expect(compile({ files, sources: sourcesOf(other) })).rejects.toThrow(/s0.sls: .*cannot be decrypted/);
    await expect(compile({ files })).rejects.toThrow(/no key was pushed/);
    await expect(compile({ files: tree(`\ufeff#!yaml|gpg\na: ${block}`), sources })).rejects.toThrow(/a BOM hides/);
  });
});

describe('checkTop', () => {
  it('names the line of each broken target', () => {
    const source = "base:\n  '*': [a]\n  'N@gone': [a]\n  x:\n    - match: range\n";
    expect(checkTop(source, 'top.sls').map(({ message }) => message)).toEqual([
      "top.sls:3: there is no nodegroup 'gone'",
      expect.stringMatching(/^top.sls:4: the target type 'range'/),
    ]);
  });
});
