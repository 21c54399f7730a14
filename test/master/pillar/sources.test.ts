import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { afterAll, beforeEach, describe, expect, it } from 'vitest';
import { SourceFailed, SourceUnavailable } from '../../../lib/master/pillar/errors.ts';
import { renderPillar } from '../../../lib/master/pillar/render.ts';
import { repr } from '../../../lib/salt/python/text.ts';
import { dict, toPlain } from '../../../lib/salt/value.ts';
import { pushFiles, readEstate } from '../../support/estate.ts';
import { fakeMaster } from '../../support/fake-master.ts';
import { startJsonSource } from '../../support/json-source.ts';
import { saltBin } from '../../support/tools.ts';

const source = await startJsonSource();
beforeEach(() => void Object.assign(source, { status: 200, headers: {}, body: '{"a": 1}', requests: [] }));
afterAll(() => source.stop());

async function render(config, { sls = 'site: zrh', grains = { os: 'Debian' }, functions = {}, files = {} } = {}) {
  const { aws, master } = fakeMaster();
  for (const [name, run] of Object.entries(functions)) aws.functions.set(name, run);
  await pushFiles(master, { master: config, 'pillar/top.sls': "base: {'*': [a]}", 'pillar/a.sls': sls, ...files });
  return renderPillar(master, { id: 'web1', grains: dict(grains) });
}

describe('http_json', () => {
  const entry = (options = '') =>
    `ext_pillar: [http_json: {url: '${source.url}/%s/<os>', with_grains: True, ${options}}]`;

  it('sends its credentials, keeps a grain inside one step of the path, and keeps values exact', async () => {
    source.body = '\ufeff{"2": 1.0, "1": 18446744073709551615}';
    const options = 'namespace: cmdb, header_dict: {X-Key: k}, username: u, password: p';
    const pillar = await render(entry(options), { grains: { os: '../db1?é' } });
    expect(repr(pillar)).toBe("{'site': 'zrh', 'cmdb': {'2': 1.0, '1': 18446744073709551615}}");
    expect(source.requests).toMatchObject([
      { url: '/web1/..%2Fdb1%3F%C3%A9', headers: { 'x-key': 'k', authorization: 'Basic dTpw' } },
    ]);
    await expect(render(entry(), { grains: { os: '..' } })).rejects.toThrow(/cannot be part of an address/);
  });

  it.each([
    [{ status: 503 }, SourceUnavailable, /answered 503/],
    [{ status: 403 }, SourceFailed, /answered 403/],
    [{ status: 404 }, SourceFailed, /answered 404.*ignore_missing/],
    [{ status: 302, headers: { location: '/elsewhere' } }, SourceFailed, /redirects are not followed/],
    [{ body: '<html>' }, SourceFailed, /invalid JSON/],
    [{ body: '[]' }, SourceFailed, /must give a JSON object/],
  ])('never takes %j for an empty pillar', async (answer, kind, message) => {
    Object.assign(source, answer);
    const error = await render(entry()).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(kind);
    expect(error.message).toMatch(message);
  });

  it('passes Retry-After on', async () => {
    Object.assign(source, { status: 429, headers: { 'retry-after': '7' } });
    await expect(render(entry())).rejects.toMatchObject({ retryAfterMs: 7000 });
  });

  it('takes a 404 or an absent grain for no data when told to', async () => {
    source.status = 404;
    for (const grains of [{ os: 'Debian' }, {}]) {
      expect(toPlain(await render(entry('ignore_missing: True'), { grains }))).toEqual({ site: 'zrh' });
    }
    expect(source.requests).toHaveLength(1);
  });

  it('counts a closed port as an outage', async () => {
    const gone = await startJsonSource();
    await gone.stop();
    await expect(render(`ext_pillar: [http_json: '${gone.url}']`)).rejects.toBeInstanceOf(SourceUnavailable);
  });
});

describe('lambda', () => {
  it('runs the example function on id, grains and the pillar so far', async () => {
    const cwd = fileURLToPath(new URL('../../../examples/lambda-pillar', import.meta.url));
    const script = 'import handler, json, sys; print(json.dumps(handler.handler(json.load(sys.stdin), None)))';
    const inventory = (input) => ({
      failed: false,
      payload: execFileSync(saltBin('python'), ['-B', '-c', script], { cwd, input }).toString(),
    });
    expect(toPlain(await render('ext_pillar: [lambda: inventory]', { functions: { inventory } }))).toEqual({
      site: 'zrh',
      inventory: { owner: 'storefront', rack: 'a4', label: 'zrh-a4-debian' },
    });
  });
});

describe('templates', () => {
  const allowed = `saltern: {http_hosts: ['${source.host}']}`;
  const query = `a: {{ salt['http.query']('${source.url}/x', params={'q': 'a b'}, decode=True).get('dict', {}) | json }}`;

  it('query the hosts that the config allows, and no others', async () => {
    await expect(render('saltern: {http_hosts: [127.0.0.1]}', { sls: query })).rejects.toThrow(
      /a.sls:1: http.query: the host .* is not in saltern.http_hosts/,
    );
    expect(source.requests).toEqual([]);
    expect(toPlain(await render(allowed, { sls: query }))).toEqual({ a: { a: 1 } });
    expect(source.requests).toMatchObject([{ url: '/x?q=a+b' }]);
  });

  it('cannot mistake an outage for an empty answer', async () => {
    source.status = 502;
    await expect(render(allowed, { sls: query })).rejects.toBeInstanceOf(SourceUnavailable);
  });

  it("get files from allowed hosts and the file server, but not from the function's disk", async () => {
    const sls = `a: {{ salt.cp.get_url('${source.url}', None) }}\nb: {{ salt.cp.get_file_str('salt://motd') }}`;
    expect(toPlain(await render(allowed, { sls, files: { 'salt/motd': 'hé' } }))).toEqual({ a: { a: 1 }, b: 'hé' });
    await expect(render(allowed, { sls: "a: {{ salt.cp.get_file_str('file:///no/such/file') }}" })).rejects.toThrow(
      /must start with http/,
    );
  });
});

describe('the config', () => {
  it.each([
    ['ext_pillar: [cmd_yaml: cat]', /master:1: .*the ext_pillar cmd_yaml is not supported.*lambda/],
    ["ext_pillar: [http_json: 'https://<site>.example.com/']", /no login, %s or <grain> before its path/],
    ['ext_pillar: [vault: path=secret/a]', /needs a vault: block/],
    ['saltern: {pillar_wait: 2m}', /50s or less/],
  ])('is refused with %s', async (master, message) => {
    expect((await readEstate({ master })).errors).toEqual([expect.stringMatching(message)]);
  });
});
