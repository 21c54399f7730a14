import { describe, expect, it } from 'vitest';
import { readEstate } from '../../support/estate.ts';

describe('a state SLS', () => {
  it.each([
    ['a filter that only minions have', "a: {{ 'x' | my_own_filter | is_hex }}"],
    ['any execution module', "a: {{ salt['cmd.run']('id') }}"],
    ['a test that only minions have', '{% if 1 is my_own_test %}a: 1{% endif %}'],
    ["Salt's profile tag", "{% profile as 'x' %}a: 1{% endprofile %}"],
    ['another renderer', '#!py\ndef run():\n    return {{1: 2}[1]: "{%"}\n'],
    ['another template engine', '#!mako|yaml\n% for a in b:\n'],
    ['yamlex', '#!yamlex\na: !aggregate b\n'],
    ['YAML that is whole only once rendered', 'a:\n{% if x %}\n  b: 1\n{% else %}\n  b: 2\n{% endif %}'],
    ['a YAML tag', 'a: !!python/unicode b\nc: !!omap [a: 1]\n'],
    ['CRLF and a BOM', '\ufeffa:\r\n  test.nop: []\r\n'],
  ])('is not refused for %s', async (_what, source) => {
    expect((await readEstate({ 'salt/a.sls': source })).errors).toEqual([]);
  });

  it.each([
    ['an open block', 'a: 1\n{% if x %}\n', /^salt\/a.sls:\d: error: .*endif/],
    ['a broken expression', '\n\na: {{ 1 + }}', /^salt\/a.sls:3: error/],
    ['an ID given twice', 'a: {}\nb: {}\na: {}\n', /^salt\/a.sls:3: error: found conflicting ID 'a'/],
    ['broken YAML', '#!yaml\na: [1\n', /^salt\/a.sls:\d: error: invalid YAML/],
  ])('is refused for %s', async (_what, source, error) => {
    expect((await readEstate({ 'salt/a.sls': source })).errors).toEqual([expect.stringMatching(error)]);
  });

  it('is left to the minion under a renderer or delimiters of the config', async () => {
    const files = { 'salt/a.sls': 'a: [ {% ' };
    expect((await readEstate({ ...files, master: 'renderer: mako|yaml' })).errors.join()).not.toContain('a.sls');
    const master = "jinja_sls_env: {block_start_string: '<%', block_end_string: '%>'}";
    expect((await readEstate({ ...files, master })).errors.join()).not.toContain('a.sls');
  });

  it('gets a warning if it is orchestration', async () => {
    const { warnings } = await readEstate({ 'salt/orch.sls': "up:\n  salt.state:\n    - tgt: '*'\n" });
    expect(warnings).toEqual([expect.stringMatching(/^salt\/orch.sls:2: warning: Saltern runs no orchestration/)]);
  });
});

describe("a tree's own ext_pillar module", () => {
  const master = "ext_pillar: [{http_json: {url: 'https://cmdb.example.com/%s'}}]";

  it.each([
    ['salt/_pillar/http_json.py', '', ''],
    ['salt/_pillar/cmdb.py', "__virtualname__ = 'http_json'", ''],
    ['ext/pillar/http_json.py', '', 'extension_modules: ext'],
  ])("is refused when it has a built-in's name: %s", async (file, source, more) => {
    const { errors } = await readEstate({ master: `${master}\n${more}`, [file]: source });
    expect(errors).toEqual([
      expect.stringContaining(`${file}:1: error: Salt runs this module for the ext_pillar http_json`),
    ]);
  });

  it('does no harm while nothing configures it', async () => {
    expect((await readEstate({ master, 'salt/_pillar/vault.py': '' })).errors).toEqual([]);
  });
});

describe('secrets', () => {
  const files = { 'pillar/db/init.sls': 'db:\n  password: hush\n', 'pillar/ntp.sls': 'ntp: a\n' };

  it.each([
    ["base:\n  'role:db':\n    - match: grain\n    - ntp\n    - db\n", 5],
    ["base:\n  '*':\n    - ntp\n  'G@role:db and web*':\n    - db\n", 5],
    ["base:\n  '*':\n{% if grains['role'] == 'db' %}\n    - db\n{% endif %}\n", 4],
    ["base:\n  '*':\n    - {{ grains.role }}\n", 3],
    ["base:\n  'G@role:db': [ntp, db]\n", 2],
  ])('get a warning when a top file selects them by grains: %#', async (top, line) => {
    const { warnings } = await readEstate({ ...files, 'pillar/top.sls': top });
    expect(warnings).toEqual([expect.stringContaining(`pillar/top.sls:${line}: warning: db/init.sls holds a secret`)]);
    expect(warnings.join()).not.toContain('hush');
  });

  it('get a warning when an SLS selects them by grains', async () => {
    const source = "{% if salt['grains.get']('role') == 'db' %}\napi_key: hush\n{% endif %}\n";
    expect((await readEstate({ 'pillar/a.sls': source })).warnings).toEqual([
      expect.stringMatching(/^pillar\/a.sls:2: /),
    ]);
  });

  it('get none when the id selects them', async () => {
    const top =
      "base:\n  'G@os:Debian':\n    - ntp\n  'db*':\n    - db\n{% if grains['id'] == 'a' %}\n    - db\n{% endif %}\n";
    expect((await readEstate({ ...files, 'pillar/top.sls': top })).warnings).toEqual([]);
  });

  it('get a warning when the file server would serve them', async () => {
    const { warnings } = await readEstate({
      ...files,
      master: 'file_roots: {base: [.]}\npillar_roots: {base: [pillar]}',
    });
    expect(warnings.map((warning) => warning.split(':')[0])).toEqual(['master', 'pillar/db/init.sls']);
  });
});
