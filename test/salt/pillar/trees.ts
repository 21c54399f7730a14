/** Pillar trees that both Salt and Saltern compile. A file's path starts with its environment. */

export const GRAINS = {
  id: 'web1',
  os: 'Ubuntu',
  os_family: 'Debian',
  roles: ['web', 'cache'],
  ipv4: ['10.1.2.3'],
  city: 'Zürich',
  net: { eth0: { mtu: 9000 } },
};

const top = (...names: string[]) => ({ 'base/top.sls': `base:\n  '*': ${JSON.stringify(names)}\n` });
const marks = (env: string, ...names: string[]) =>
  Object.fromEntries(names.map((name) => [`${env}/${name}.sls`, `last: ${env} ${name}\nseen: {${env} ${name}: 1}\n`]));
const values = (expressions: string[]) => expressions.map((code, n) => `v${n}: {{ ${code} | json }}\n`).join('');

const LAYERS = {
  ...top('a', 'b'),
  'base/a.sls': 'app: {ports: [1, 2], tls: {on: 1}, name: a}\nlist: [1, {x: 1}]\nkind: [1]\nonly: a\n',
  'base/b.sls': 'app: {ports: [2, 3], tls: {key: k}}\nlist: [{x: 1}, 2, 2]\nkind: {now: map}\n',
};

const ENVIRONMENTS = {
  'base/top.sls': "base: {'*': [a]}\nprod: {'web*': [b]}\n",
  'dev/top.sls': "dev: {'*': [a]}\n",
  'prod/top.sls': "prod: {'*': [a]}\n",
  ...marks('base', 'a'),
  ...marks('dev', 'a'),
  ...marks('prod', 'b'),
  'prod/a.sls': 'last: {{ saltenv }} a\nasked: {{ [opts.id, opts.saltenv, opts.pillarenv] | json }}\n',
};

const INCLUDES = {
  ...top('app', 'twice'),
  'base/app/init.sls': `include:
  - .db
  - users:
      key: team:users
      defaults: {shell: zsh, ids: [1, 2]}
  - inherits
  - app.extra.*
name: app
db: {port: 1}
`,
  'base/app/db.sls': 'include: [.pool]\ndb: {port: 2, host: h}\n',
  'base/app/pool.sls': 'db: {pool: 5}\nname: pool\n',
  'base/db.sls': 'also_from_the_root: true\n',
  'base/users.sls': 'alice: {shell: {{ shell }}, ids: {{ ids }}}\n',
  'base/inherits.sls': 'shell: {{ shell | default("none") }}\n',
  'base/twice.sls': 'include:\n  - app.db: {key: again}\n  - twice\n  - app/pool\nown: 1\n',
  ...marks('base', 'app/extra/b', 'app/extra/a'),
};

const EXTERNAL = {
  'base/top.sls': "base:\n  '*': [a]\n  'I@ext:role:db': [b]\n",
  'base/a.sls': 'ext: {from: sls}\nsaw: {{ pillar | json }}\nrole: {{ salt.pillar.get("ext:role", "none") }}\n',
  ...marks('base', 'b'),
};
const ext = { ext: { role: 'db', from: 'ext' } };

const WHERE =
  '{{ sls }}: {{ [saltenv, slspath, sls_path, slsdotpath, slscolonpath, tplfile, tpldir, tpldot] | json }}\n';

const EVERYDAY = {
  'base/top.sls': "{% set role = grains.roles[0] %}\nbase:\n  '*':\n    - {{ role }}\n    - plain\n    - data\n",
  'base/web/init.sls': `{% from './map.jinja' import web with context %}
{% import_yaml 'web/defaults.yaml' as defaults %}
# Café in {{ grains.city }}
web: {{ salt['slsutil.merge'](defaults, web) | yaml }}
motd: |
  Grüezi from {{ grains.city }}  
  {%- for role in grains.roles %}
  {{ loop.index }}. {{ role }}
  {%- endfor %}
`,
  'base/web/map.jinja': "{% set web = salt['grains.filter_by']({'Debian': {'pkg': 'apache2'}}) %}\n",
  'base/web/defaults.yaml': `pkg: httpd\nmode: 0644\nnote: ${'a long résumé, '.repeat(12)}\n`,
  'base/plain.sls': '#!yaml\nliteral: "{{ not jinja }}"\nkey: |\n  été\n',
  'base/data.sls': '#!jinja|json\n{"json": [1.0, {{ grains.net.eth0.mtu }}, "é"]}\n',
};
const resaved = (change, skip = []) =>
  Object.fromEntries(Object.entries(EVERYDAY).map(([path, text]) => [path, skip.includes(path) ? text : change(text)]));

export const TREES = {
  'an everyday tree': { files: EVERYDAY },
  'CRLF line ends': { files: resaved((text) => text.replaceAll('\n', '\r\n')) },
  'no final newlines': { files: resaved((text) => text.trimEnd()) },
  BOMs: { files: resaved((text) => `\ufeff${text}`, ['base/plain.sls', 'base/data.sls']) },
  'empty files': { files: { ...top('a', 'b', 'c'), 'base/a.sls': '', 'base/b.sls': '# x\n', 'base/c.sls': '[]' } },
  'every matcher, order and globs': {
    config: { nodegroups: { edge: 'G@roles:cache' } },
    files: {
      'base/top.sls': `include: [more]
base:
  'web*': [{order: 2}, a]
  'db*': [never]
  'web\\d': [{match: pcre}, b]
  'x,web1': [{match: list}, c]
  'os:ubuntu': [{match: grain}, d, a]
  'os:(u|d).*': [{match: grain_pcre}, {order: -1}, e]
  '10.0.0.0/8': [{match: ipcidr}, 'glob.*']
  edge: [{match: nodegroup}, f]
  'N@edge and not db*': [{ignore_missing: true}, gone, 'gone.*', g]
  web1: [never]
`,
      'base/more.sls': 'base:\n  web1: [h]\n',
      ...marks('base', ...'abcdefgh', 'glob/z', 'glob/y/init', 'glob/X', 'glob/y-1'),
    },
  },
  'x.sls before x/init.sls': { files: { ...top('x'), ...marks('base', 'x', 'x/init') } },
  'the smart strategy': { files: LAYERS },
  'merged lists': { files: LAYERS, config: { pillar_merge_lists: true } },
  overwrite: { files: LAYERS, config: { pillar_source_merging_strategy: 'overwrite', pillar_merge_lists: true } },
  aggregate: { files: LAYERS, config: { pillar_source_merging_strategy: 'aggregate' } },
  'an override': { files: LAYERS, request: { override: { app: { name: 'given', tls: { new: 1 } }, extra: 1 } } },
  'an anchor that a later file merges into': {
    files: { ...top('a', 'b'), 'base/a.sls': 'one: &x {k: 1}\ntwo: *x\n', 'base/b.sls': 'one: {l: 2}\n' },
  },
  'all environments': { files: ENVIRONMENTS },
  env_order: { files: ENVIRONMENTS, config: { env_order: ['prod', 'dev'] } },
  pillarenv: { files: ENVIRONMENTS, request: { pillarenv: 'prod' } },
  'an unknown pillarenv': { files: ENVIRONMENTS, request: { pillarenv: 'qa' } },
  pillarenv_from_saltenv: {
    files: ENVIRONMENTS,
    config: { pillarenv_from_saltenv: true },
    request: { saltenv: 'prod' },
  },
  'no merging': {
    files: ENVIRONMENTS,
    config: { pillar_source_merging_strategy: 'none' },
    request: { saltenv: 'dev' },
  },
  __env__: {
    files: { '__env__/top.sls': "{{ saltenv }}: {'*': [a]}\n", '__env__/a.sls': 'env: {{ saltenv }}\n' },
    request: { pillarenv: 'feature' },
  },
  '__env__ by saltenv, with a top file that also names base': {
    files: { '__env__/top.sls': "base: {'*': [b]}\nfeature: {'*': [a]}\n", ...marks('__env__', 'a', 'b') },
    request: { saltenv: 'feature' },
  },
  includes: { files: INCLUDES },
  'includes that override': { files: INCLUDES, config: { pillar_includes_override_sls: true } },
  'an ext_pillar': { files: EXTERNAL, ext },
  ext_pillar_first: { files: EXTERNAL, ext, config: { ext_pillar_first: true }, request: { override: { given: 1 } } },
  'context variables': {
    files: { ...top('a', 'b.c', 'b.d.e'), 'base/a.sls': WHERE, 'base/b/c/init.sls': WHERE, 'base/b/d/e.sls': WHERE },
  },
  'templates that change grains and pillar': {
    files: {
      ...top('a', 'b'),
      'base/a.sls': "{% do pillar.update({'slipped': 'in'}) %}{% do grains.update({'new': 1}) %}a: 1\n",
      'base/b.sls': values(["pillar.get('slipped')", "grains.get('new')", "salt['pillar.get']('a')"]),
    },
  },
  'Jinja options': {
    config: { jinja_sls_env: { trim_blocks: true } },
    files: {
      ...top('a', 'b', 'c'),
      'base/a.sls': 'a: |\n  {% if true %}\n  x\n  {% endif %}\n  y\n',
      'base/b.sls': '#jinja2: {"lstrip_blocks": true}\nb: |\n  {% if true %}\n  x\n  {% endif %}\n  y\n',
      'base/c.sls': '#!jinja|yaml\n#jinja2: {"trim_blocks": false}\nc: |\n  {% if true %}\n  x\n  {% endif %}\n  y\n',
    },
  },
  'salt functions': {
    config: { ext_pillar_first: true, site: { name: 'zrh', os: 1 }, nodegroups: { edge: 'web*' } },
    ext: { app: { ports: [1], tls: { on: true }, none: null }, site: { rack: 4 }, tier: 'gold' },
    files: {
      ...top('a'),
      'base/a.sls': values(
        `grains.get('net:eth0:mtu')
        grains.get('roles:-1')
        grains.get('net|x', default=5, delimiter='|')
        grains.get('missing')
        grains.item('os', 'net:eth0', 'missing')
        grains.ls()
        grains.has_value('net:eth1')
        grains.equals('net:eth0:mtu', '9000')
        grains.filter_by({'Deb*': {'a': {'b': 1}}, 'all': {'a': {'c': 2}, 'd': 3}}, base='all', merge={'d': 4})
        grains.filter_by({'cache': 1, 'db': 2}, grain='roles')
        grains.filter_by({'x': 1, 'other': 2}, 'missing', default='other')
        grains.filter_by({'x': 1}, merge={'a': 1})
        grains.filter_by({'x': 1})
        pillar.get('app:none', 'default')
        pillar.get('missing')
        pillar.get('missing', None)
        pillar.get('app', {'ports': [2], 'tls': {'key': 'k'}}, merge=True, merge_nested_lists=True)
        pillar.get('app:ports', [2, 1], merge=True)
        pillar.get('missing', {'a': 1}, merge=True)
        pillar.item('tier', 'missing')
        pillar.raw('missing')
        pillar.keys('app')
        pillar.filter_by({'g*': 1}, 'tier')
        config.get('site:name')
        config.get('site:rack')
        config.get('os')
        config.get('missing', 7)
        config.option('tier')
        slsutil.update({'a': {'b': 1}}, {'a': {'c': 2}}, recursive_update=False)
        slsutil.merge({'a': [1], 'b': 1}, {'a': [2], 'c': 1}, merge_lists=True)
        slsutil.merge({'a': 1, 'b': 1}, {'a': 2, 'c': 1}, 'list')
        slsutil.merge_all([{'a': {'b': 1}}, {'a': {'c': 2}}], strategy='overwrite')
        slsutil.boolstr([], false='off')
        defaults.merge({'a': {'b': 1}}, None)
        defaults.merge(None, {'a': 1}, in_place=False)
        defaults.update({'x': {'l': [1]}, 'y': None}, {'l': [2], 'm': 3})
        defaults.deepcopy({'a': [1]})
        file.join('/a', 'b/', 'c', '')
        file.join('a', '/b')
        match.glob('web*', grains.id)
        match.glob('web*', 'db1')
        match.list('a,web1', 'web1')
        match.pcre('eb', 'web1')
        match.compound('G@os:ubuntu and N@edge', minion_id=grains.id)
        match.compound('G@os:ubuntu')
        match.grain('roles:cache')
        match.grain_pcre('os:u.*')
        match.ipcidr('10.1.0.0/16')
        match.filter_by({'db*': {'a': 1}, 'web*': {'a': 2}}, minion_id='web1', merge={'b': 1})
        match.filter_by({'G@os:x': 1, 'default': 2}, minion_id='web1')
        match.search_by({'a': ['db*'], 'b': ['web*', '*1']}, minion_id='web1')
        log.debug('x')`
          .split('\n')
          .map((call) => `salt.${call.trim()}`),
      ),
    },
  },
};

/** Salt adds `_errors` to each of these. */
export const BROKEN_TREES = {
  'a missing SLS': { files: top('gone'), error: /top.sls: Specified SLS 'gone' in environment 'base'/ },
  'a missing include': {
    files: { ...top('a'), 'base/a.sls': 'include: [gone]' },
    error: /a.sls: Specified SLS 'gone'/,
  },
  'a duplicate key': { files: { ...top('a'), 'base/a.sls': 'a: 1\na: 2\n' }, error: /a.sls:2: found conflicting ID/ },
  'an undefined name': { files: { ...top('a'), 'base/a.sls': '\na: {{ nope }}\n' }, error: /a.sls:2: .*nope/ },
  'a list': { files: { ...top('a'), 'base/a.sls': '- a\n' }, error: /does not render to a dictionary/ },
  'an unknown environment': { files: { 'base/top.sls': "qa: {'*': [a]}" }, error: /No matching pillar environment/ },
  'a target with no list': { files: { 'base/top.sls': "base: {'*': }" }, error: /must have a list of SLS names/ },
};
