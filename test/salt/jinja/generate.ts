/** Seeded generators of templates. They keep to types most of the time, so that most templates render. */
import fc from 'fast-check';
import { FILTERS, TESTS } from '../../../lib/salt/jinja/filters/index.ts';
import { DICT_METHODS, LIST_METHODS } from '../../../lib/salt/python/container-methods.ts';
import { STR_METHODS } from '../../../lib/salt/python/str-methods.ts';

const pick = (...choices) => fc.constantFrom(...choices);
const words = (text) => pick(...text.split(' '));

/** Fills each `<kind>` of one of the forms with something of that kind. */
function forms(tie, ...templates) {
  return fc.oneof(
    ...templates.map((template) =>
      fc
        .tuple(...template.split(/<([a-z]+)>/).map((part, index) => (index % 2 ? tie(part) : fc.constant(part))))
        .map((parts) => parts.join('')),
    ),
  );
}

const textOf = (characters, maxLength) => fc.array(pick(...characters), { maxLength }).map((chosen) => chosen.join(''));

const quoted = (text) => JSON.stringify(text);
const depthIdentifier = 'template';
const grown = (leaf, branch) => fc.oneof({ maxDepth: 4, depthSize: 'medium', depthIdentifier }, leaf, branch, branch);

export const { any: expression, body: template } = fc.letrec((tie) => ({
  small: words('0 1 2 3 5 (-1) (-2)'),
  int: grown(
    fc.oneof(tie('small'), words('n 255 1000 4294967296 9007199254740993 true grains.num_cpus')),
    forms(
      tie,
      ...['+', '-', '*', '//', '%'].map((operator) => `(<int> ${operator} <int>)`),
      '(<int> ** 3)',
      '(<str>|length)',
      '(<list>|length)',
      '(<scalar>|int)',
      '<str>.find(<str>, <small>)',
      '<str>.count(<str>)',
      '(<ints>|sum)',
      '(<int>|round(<small>))',
    ),
  ),
  float: grown(
    words('x 0.1 1.0 2.675 1e16 1e-7 (-0.5) 123456.789 0.0'),
    forms(
      tie,
      ...['+', '-', '*', '/', '//', '%'].map((operator) => `(<number> ${operator} <float>)`),
      '(<int> / <int>)',
      '(<float> ** <small>)',
      '(<float>|round(<small>))',
      "(<float>|round(<small>, 'floor'))",
      '(<scalar>|float)',
    ),
  ),
  number: fc.oneof(tie('int'), tie('float')),
  spec: fc
    .tuple(
      pick('', '', '<', '*^', '0=', '>'),
      pick('', '+', ' '),
      pick('', '', '#'),
      pick('', '8', '012'),
      pick('', '', ','),
    )
    .map((parts) => parts.join('')),
  flags: fc
    .tuple(pick('', '-', '+', '0', '#', ' 0'), pick('', '9'), pick('', '.0', '.3'))
    .map((parts) => parts.join('')),
  str: grown(
    fc.oneof(words('s grains.id "12" "1.5" "yes" "a" ","'), textOf([...'aAbZ 1_-,.:#\'"\\<é😀\n\t'], 8).map(quoted)),
    forms(
      tie,
      '(<any> ~ <any>)',
      '(<str> + <str>)',
      '(<str> * <small>)',
      '<str>[<small>:<small>]',
      '<str>[<small>::-2]',
      '<str>.<method>()',
      '(<str>|<filter>)',
      '(<str>|<filter>)',
      '(<any>|<serialiser>)',
      '(<any>|<serialiser>)',
      '<str>.replace(<str>, <str>, <small>)',
      '<str>.strip(<str>)',
      '<str>.center(9)',
      '(<str>|indent(<small>, <bool>, <bool>))',
      '(<str>|truncate(5, <bool>, leeway=0))',
      '(<list>|join(<str>))',
      "('%<flags>s|%r' % (<any>, <any>))",
      "('%<flags><conversion>' % <number>)",
      "'{:<spec><integer>}'.format(<int>)",
      "'{:<spec><decimal>}'.format(<float>)",
    ),
  ),
  conversion: words('d e f g G'),
  integer: pick('', 'd', 'x', 'b', '.2f'),
  decimal: pick('', '.3', '.0f', 'f', '.2e', 'g', '.1%'),
  method: words('upper lower title capitalize swapcase strip lstrip rstrip expandtabs'),
  filter: words(
    'upper title capitalize trim reverse e safe urlencode quote md5 base64_encode regex_escape yaml_encode yaml_dquote yaml_squote to_camelcase',
  ),
  serialiser: words('json tojson yaml yaml(false) json(indent=1) string'),
  bool: grown(
    words('true false'),
    forms(
      tie,
      '(<any> == <any>)',
      '(<number> < <number>)',
      '(<str> >= <str>)',
      '(<ints> <= <ints>)',
      '(<any> in <list>)',
      '(<str> in <str>)',
      '(<scalar> in <dict>)',
      '(not <any>)',
      '(<any> is <test>)',
      '(<any>|to_bool)',
      '<str>.startswith(<str>, <small>)',
      '<str>.<predicate>()',
    ),
  ),
  test: words('string number mapping sequence iterable none list integer lower'),
  predicate: words('isdigit isalpha isalnum islower isupper istitle isspace'),
  ints: grown(
    words('[3,1,2] [] (range(4)|list)'),
    forms(tie, '[<int>, <int>, <int>]', '(<ints>|sort)', '(<ints> + <ints>)', "(<ints>|select('odd')|list)"),
  ),
  list: grown(
    tie('ints'),
    forms(
      tie,
      '[<any>, <any>]',
      '<list>[<small>:]',
      '<str>.split()',
      '<str>.rsplit(<str>, <small>)',
      '<str>.splitlines()',
      '(<str>|list|sort)',
      '(<list>|unique)',
      '(<list>|<setop>(<list>))',
      '(<list>|batch(2, <scalar>)|list)',
      '(<list>|slice(2)|list)',
      '(<list>|zip(<list>)|list)',
      "(<list>|map('string')|list)",
      "(<ints>|map('abs')|unique|list)",
      '(<dict>.items()|list)',
    ),
  ),
  setop: words('union intersect difference symmetric_difference'),
  dict: grown(
    pick('{}', "{'b': 1, 'a': [2] }"),
    forms(tie, '{<scalar>: <any>, <scalar>: <any> }', 'dict(<dict>, k=<any>)'),
  ),
  scalar: fc.oneof(tie('int'), tie('float'), tie('str'), tie('bool'), pick('none')),
  any: grown(
    tie('scalar'),
    forms(
      tie,
      '<str>',
      '<list>',
      '<dict>',
      '(<any>, <any>)',
      '(<any> or <any>)',
      '(<any> if <any> else <any>)',
      '(<list>[<small>]|default(<any>))',
      '<dict>.get(<scalar>, <any>)',
    ),
  ),
  name: words('a b n'),
  use: forms(tie, "<name>|default('?')", '<small>', "<name>|default('?') ~ <small>"),
  sign: pick('', '', '-', '+'),
  gap: textOf([' ', ' ', '\n', '\t', '\r\n', 'é'], 3),
  body: fc.array(tie('statement'), { minLength: 1, maxLength: 4, depthIdentifier }).map((parts) => parts.join('')),
  statement: grown(
    forms(tie, '<gap>{{ <use> }}<gap>', '{{- <use> -}}', '<gap>{%<sign> set <name> = <use> <sign>%}<gap>'),
    forms(
      tie,
      '<gap>{%<sign> if <name> is defined <sign>%}<body>{% else %}<body>{%<sign> endif <sign>%}<gap>',
      '{% for <name> in [1, 2] %}<body>{% endfor %}',
      '{% for i in l if i > <small> %}<body>{% if i == <small> %}{% <jump> %}{% endif %}{{ loop.revindex }}{% else %}<body>{% endfor %}',
      '{% with <name> = <use> %}<body>{% endwith %}',
      '{% set <name> %}<body>{% endset %}',
      '{% filter upper %}<body>{% endfilter %}',
      '{% macro m(<name>=<use>) %}<body>{% endmacro %}{% set <name> = <use> %}{{ m() }}',
      '{% macro c() %}{{ caller(1) }}{% endmacro %}{% call(<name>) c() %}<body>{% endcall %}',
      '<gap>{#<sign> note <sign>#}<gap>',
      '<gap>{%<sign> raw %}<gap>{%<sign> endraw <sign>%}<gap>',
    ),
  ),
  jump: words('break continue'),
}));

const { pattern } = fc.letrec((tie) => ({
  atom: fc.oneof(
    { maxDepth: 2, depthIdentifier },
    { weight: 4, arbitrary: words('a b a b . \\d \\w \\s \\W [ab] [^a] [a-c\\d] [^\\Sa] é 😀 \\.') },
    forms(tie, '(a<pattern>)', '(?:<pattern>b)', '(.<pattern>|b<pattern>)', '(<pattern>)'),
  ),
  piece: fc.oneof(
    { weight: 5, arbitrary: forms(tie, '<atom><repeat>') },
    { weight: 1, arbitrary: words('^ $ \\b \\B \\A \\Z (?=a) (?!b) (?<=a) (.)\\1 |') },
  ),
  repeat: pick('', '', '', '*', '+', '?', '*?', '+?', '??', '{2}', '{1,2}'),
  pattern: fc.array(tie('piece'), { minLength: 1, maxLength: 3, depthIdentifier }).map((parts) => parts.join('')),
}));

export const regexUse = fc
  .tuple(textOf([...'aabbA1 .é😀\n'], 8).map(quoted), pattern.map(quoted), words('false true'), words('false true'))
  .map(
    ([text, rgx, ...flags]) =>
      `${text}|regex_search(${rgx}, ${flags}), ${text}|regex_replace(${rgx}, '<\\\\g<0>>', ${flags})`,
  );

/** Without those whose result changes from run to run, and one that Salt would take years over. */
const namesOf = (table) =>
  pick(
    ...Object.keys(table).filter(
      (name) => /^\w+$/.test(name) && !/rand|gen_mac|strftime|date_format|permutations/.test(name),
    ),
  );

export const { misuse } = fc.letrec((tie) => ({
  value: words(
    `none true 0 2 (-1) x '' 'a' 'b' s '12' '10.0.0.1/30' '::1' [] l ['a','B'] [[1,2],[3,4]] users (1,2) () dict() d missing range(3) d.keys() d.values() d.items() ([3,1]|map('abs')) ('a<'|safe) 'a'.encode() namespace(a=1)`,
  ),
  arguments: forms(tie, '', '', '<value>', '<value>', '<value>, <value>'),
  filter: namesOf(FILTERS),
  test: namesOf(TESTS),
  text: namesOf(STR_METHODS),
  list: namesOf(LIST_METHODS),
  dict: namesOf(DICT_METHODS),
  operator: words('+ - * / // % ** ~ < == in and'),
  use: forms(
    tie,
    ...Array(6).fill('<value>|<filter>(<arguments>)'),
    '<value> is <test>(<arguments>)',
    '<value> <operator> <value>',
    '<value>[<value>]|default',
    's.<text>(<arguments>)',
    "('a<b'|safe).<text>(<arguments>)",
    'l.<list>(<arguments>), l',
    'd.<dict>(<arguments>), d',
  ),
  /** Any filter, test, method or operator on any value, whatever its type. */
  misuse: tie('use').map((use) => {
    // A set of strings has no fixed order in Salt.
    const items = /unique|union|intersect|difference| - /.test(use)
      ? "r|map('string')|sort(case_sensitive=true)"
      : 'r|list';
    return `{% set r = ${use} %}{{ ${items} if r is iterable and r is not sequence else r }}`;
  }),
}));
