import { randomBytes } from 'node:crypto';
import { describe, expect, it, vi } from 'vitest';
import { pushEstate } from '../../../lib/cli/estate/push.ts';
import { DEFAULT_CONFIG } from '../../../lib/master/config/config.ts';
import { FILE_COMMANDS } from '../../../lib/master/files/commands.ts';
import { KEPT_CHANGES, readCredential } from '../../../lib/master/releases/credentials.ts';
import { currentConfig, currentRelease, POINTER_MS, reactorSource } from '../../../lib/master/releases/current.ts';
import { dict } from '../../../lib/salt/value.ts';
import { clientOf, estateDir, pushFiles } from '../../support/estate.ts';
import { fakeMaster } from '../../support/fake-master.ts';
import { writeFiles } from '../../support/processes.ts';

const limit = (minions) => ({ master: `max_minions: ${minions}` });
const limitOf = async (master) => (await currentConfig(master)).keys.maxMinions;
const consul = (token) => ({ master: `saltern: {consul: {url: 'https://consul.example.com', token: ${token}}}` });
const tokenOf = async (master) => readCredential(master, (await currentConfig(master)).consul.credentials.token);
/** Another function's environment: the same table and bucket, and caches of its own. */
const cold = (master) => Object.create(master);

describe('a push', () => {
  it('replaces the default config, for a function that had just read the pointer too', async () => {
    const { master } = fakeMaster();
    const other = cold(master);
    expect(await currentConfig(other)).toEqual(DEFAULT_CONFIG);
    await pushFiles(master, limit(1));
    expect(await limitOf(other)).toBe(1);
  });

  it('uploads only what changed, and makes no new release of the same content', async () => {
    const { master } = fakeMaster();
    const dir = estateDir({ 'salt/big': randomBytes(4_500_000), 'salt/small': 'a' });
    const first = await pushFiles(master, dir);
    expect(first.uploadedBytes).toBeGreaterThan(4_500_000);
    expect(await pushFiles(master, dir)).toMatchObject({ release: first.release, changed: false, uploadedBytes: 0 });
    writeFiles(dir, { 'salt/small': 'b' });
    const second = await pushFiles(master, dir);
    expect([second.changed, second.uploadedBytes < 2000]).toEqual([true, true]);
    expect(await clientOf(master).call('read/releases', { limit: 9 })).toMatchObject([
      { id: second.release, by: 'tester', current: true },
      { id: first.release, current: false },
    ]);
  });

  it('leaves the old release in force when it fails half-way', async () => {
    const { master } = fakeMaster();
    await pushFiles(master, limit(1));
    vi.spyOn(master.bucket, 'has').mockResolvedValue(true);
    await expect(pushFiles(master, { ...limit(2), 'salt/new': 'a' })).rejects.toThrow('missing from the bucket');
    await master.sleep(POINTER_MS);
    expect(await limitOf(master)).toBe(1);
  });

  it('restores, as a repair, what was deleted from the bucket', async () => {
    const { aws, master } = fakeMaster();
    const dir = estateDir({ 'salt/a': 'content' });
    await pushFiles(master, dir);
    aws.bucket.objects.clear();
    await expect(currentRelease(cold(master))).rejects.toThrow('push --repair');
    await pushEstate(clientOf(cold(master)), dir, { repair: true });
    expect(`${await (await currentRelease(cold(master))).readFile('base', 'a')}`).toBe('content');
  });

  it('stores nothing readable in the bucket, and credentials only in the secret', async () => {
    const { master } = fakeMaster();
    const put = vi.spyOn(master.bucket, 'put');
    await pushFiles(master, { ...consul('hush-token'), 'pillar/hush.sls': 'a: hush', 'salt/hush': 'hush' });
    expect(put.mock.calls.length).toBeGreaterThan(3);
    for (const [key, body] of put.mock.calls) expect(key + Buffer.from(body)).not.toContain('hush');
    expect((await currentRelease(master)).manifest.config).not.toContain('hush');
    expect(await tokenOf(master)).toBe('hush-token');
  });

  it('gives the reactor its files, and those that they import', async () => {
    const { master } = fakeMaster();
    await pushFiles(master, { master: 'reactor: [tag: [r.sls]]', 'r.sls': '# listed', 'salt/map.jinja': 'imported' });
    const sources = await Promise.all(
      ['r.sls', 'salt://map.jinja', '../master'].map((name) => reactorSource(master, name)),
    );
    expect(sources.map((found) => found?.source)).toEqual(['# listed', 'imported', undefined]);
  });
});

describe('a rollback', () => {
  const rollBack = (master, id?: string) => clientOf(master).call('push/rollback', { id });

  it('goes one push further back each time, or to the release that is named', async () => {
    const { master } = fakeMaster();
    const pushes = [];
    for (const minions of [1, 2, 3]) pushes.push(await pushFiles(master, limit(minions)));
    for (const minions of [2, 1]) {
      await rollBack(master);
      expect(await limitOf(master)).toBe(minions);
    }
    await expect(rollBack(master)).rejects.toThrow('no earlier release');
    await expect(rollBack(master, 'nonesuch')).rejects.toThrow('there is no release nonesuch');
    await rollBack(master, pushes[2].release.slice(0, 8));
    expect(await limitOf(master)).toBe(3);
  });

  it('brings back the credentials of a recent release, and refuses one whose credentials are gone', async () => {
    const { master } = fakeMaster();
    const { release } = await pushFiles(master, consul('oldest'));
    for (let n = 0; n <= KEPT_CHANGES; n++) await pushFiles(master, consul(`token-${n}`));
    await rollBack(master);
    expect(await tokenOf(master)).toBe(`token-${KEPT_CHANGES - 1}`);
    await expect(rollBack(master, release)).rejects.toThrow('no longer kept');
  });
});

describe('what a function reads', () => {
  const pillars = Object.fromEntries(Array.from({ length: 50 }, (_, n) => [`pillar/${n}.sls`, `n: ${n}`]));
  const pushed = async () => {
    const { master } = fakeMaster();
    await pushFiles(master, { ...pillars, 'salt/top.sls': '{}' });
    return { master: cold(master), reads: vi.spyOn(master.bucket, 'get'), queries: vi.spyOn(master.store, 'query') };
  };

  it('is one object for the config, and one more for the whole pillar', async () => {
    const { master, reads } = await pushed();
    await currentConfig(master);
    expect(reads).toHaveBeenCalledTimes(1);
    expect((await (await currentRelease(master)).pillar()).roots.list('base')).toHaveLength(51);
    expect(reads).toHaveBeenCalledTimes(2);
  });

  it('is nothing for a warm file request, and then only the pointer', async () => {
    const { master, reads, queries } = await pushed();
    const serve = () => FILE_COMMANDS._serve_file(master, { load: dict({ path: 'top.sls', saltenv: 'base', loc: 0 }) });
    await serve();
    vi.clearAllMocks();
    await serve();
    expect([reads.mock.calls.length, queries.mock.calls.length]).toEqual([0, 0]);
    await master.sleep(POINTER_MS);
    await serve();
    expect([reads.mock.calls.length, queries.mock.calls.length]).toEqual([0, 1]);
  });

  it('is read again after a failure', async () => {
    const { master, reads } = await pushed();
    const release = await currentRelease(master);
    reads.mockRejectedValueOnce(new Error('slow down'));
    await expect(release.files()).rejects.toThrow('slow down');
    expect((await release.files()).envs()).toEqual(['base']);
  });
});
