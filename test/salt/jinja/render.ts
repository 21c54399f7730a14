import { compileTemplate, renderTemplate } from '../../../lib/salt/jinja/index.ts';
import { parseJson } from '../../../lib/salt/python/json.ts';

export const VARIABLES = `{
  "tpldir": "app", "tplfile": "app/init.sls", "tpldot": "app",
  "grains": {"id": "web-01.example.com", "os": "Debian", "num_cpus": 4, "mem_total": 7982, "roles": ["web", "db"],
    "ipv4": ["127.0.0.1", "10.0.3.7", "8.8.8.8"], "ip_interfaces": {"lo": ["127.0.0.1", "::1"], "eth0": ["10.0.3.7"]},
    "load": 1.0, "virtual": null, "items": "shadowed"},
  "users": [{"name": "ann", "uid": 1002, "team": "Ops", "admin": true}, {"name": "Bob", "uid": 1001, "team": "dev"},
    {"name": "çem", "uid": 1003, "team": "ops", "admin": false}],
  "s": "Hello, wörld 😀!", "n": 7, "x": 2.5, "l": [3, 1, 2], "d": {"b": 1, "a": [1, {"c": null}]}
}`;

export const FILES = {
  'lib.jinja': "{% set port = 80 %}{% set _private = 1 %}{% macro greet(who='you') %}hi {{ who }}{% endmacro %}body\n",
  'counter.jinja': '{% do l.append(0) %}{% set size = l|length %}{{ size }}',
  'local.jinja': "{% set seen = mine|default('nothing') %}{{ seen }} {{ loop is defined }}",
  'reexport.jinja': "{% from 'lib.jinja' import port %}{% import_json 'data.json' as data %}",
  'data.json': '{"b": 1.0, "a": [{{ n }}, 12345678901234567890, "é"]}\n',
  'data.yaml': 'os: {{ grains.os }}\nports: [80, 443]\nmode: 0644\non: yes\n',
  'windows.yaml': '\ufeffname: é😀\r\nitems:\r\n  - {{ n }}\r\n',
  'broken.jinja': 'one\ntwo {{ missing }}\n',
  'app/map.jinja': "{% import_yaml './defaults.yaml' as defaults %}{% set here = [tpldir, tplfile, tpldot] %}",
  'app/defaults.yaml': 'from: app\n',
  'other/deep/map.jinja': "{% import_yaml './defaults.yaml' as defaults %}{% set here = [tpldir, tplfile, tpldot] %}",
  'other/deep/defaults.yaml': 'from: other\n',
  'base.jinja': '<{% block head %}H{{ title|default("") }}{% endblock %}|{% block body %}B{% endblock body %}>',
  'middle.jinja': "{% extends 'base.jinja' %}{% block body %}M{{ super() }}{% endblock %}",
  'rows.jinja': '{% for i in l %}{% block row scoped %}{{ i }}{% endblock %}{% endfor %}',
  'required.jinja': '{% block must required %} {% endblock %}',
  'self.jinja': "{% include 'self.jinja' %}",
};

const echo = (args, kwargs) => [args, kwargs];

export function render(source, { options = {}, ...host } = {}) {
  return renderTemplate(compileTemplate(source, 'case.sls', options), {
    variables: Object.fromEntries(parseJson(VARIABLES)),
    load: (name) => (Object.hasOwn(FILES, name) ? { file: name, source: FILES[name] } : undefined),
    salt: (name) => (name === 'test.echo' ? echo : undefined),
    ...host,
  });
}
