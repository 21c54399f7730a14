import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { compileTemplate } from '../../../lib/salt/jinja/index.ts';
import { SourceError } from '../../../lib/salt/source-error.ts';
import { render } from './render.ts';

vi.setConfig({ testTimeout: 60_000 });
// A busy machine must not reach the limit on time before the limit under test.
beforeEach(() => void vi.spyOn(performance, 'now').mockReturnValue(0));
afterEach(() => vi.restoreAllMocks());

const STEPS = /limit of 5000000 steps/;
const TEXT = /limit of 16000000 characters/;
const ITEMS = /limit of 1000000 items/;
const DIGITS = /limit of 4300 digits/;
const DEPTH = /limit of 150 levels/;

const repeatedly = (first, next, times = 64) =>
  `{% set ns = namespace(v=${first}) %}{% for i in range(${times}) %}{% set ns.v = ${next} %}{% endfor %}`;

test.each([
  ['nested loops', '{% for i in range(99999) %}{% for j in range(99999) %}{% endfor %}{% endfor %}', STEPS],
  [
    'copies of a long text',
    "{% set t = 'x' * 10**7 %}{% for i in range(99) %}{% do l.append(t.upper()) %}{% endfor %}",
    STEPS,
  ],
  [
    'copies of a long list',
    '{% set t = [0] * 10**5 %}{% for i in range(9999) %}{% do l.append(t[:]) %}{% endfor %}',
    STEPS,
  ],
  ['a list that holds its halves twice', `${repeatedly('[]', '[ns.v, ns.v]')}{{ salt['test.echo'](ns.v) }}`, STEPS],
  ['a slow search', "{{ ('a' * 10**7).rfind('a' * 10**6 ~ 'b') }}", STEPS],
  ['escaping a long text', "{{ ('<' * 10**7)|e }}", STEPS],
  ['a regex that is slow to compile', "{{ s|regex_search('\\\\w' * 3000) }}", /limit of 400 uses/],
  ['a long regex', "{{ s|regex_search('a' * 20001) }}", /limit of 20000 characters/],
  ['permutations', '{{ range(30)|permutations|list }}', STEPS],
  ['a doubling text', repeatedly("'x'", 'ns.v ~ ns.v'), TEXT],
  ['a repeated text', "{{ 'x' * 10**12 }}", TEXT],
  ['output', "{% set t = 'x' * 10**6 %}{% for i in range(17) %}{{ t }}{% endfor %}", TEXT],
  ['a printed list', "{{ ['x' * 10**6] * 17 }}", TEXT],
  ['join', "{{ range(99999)|join('x' * 9999) }}", TEXT],
  ['replace', "{{ ('x' * 99999).replace('x', 'y' * 99999) }}", TEXT],
  ['regex_replace', "{{ ('x' * 999)|regex_replace('x', 'y' * 99999) }}", TEXT],
  ['a width', "{{ '%9999999999s' % 1 }}", TEXT],
  ['a format width', "{{ '{:9999999999}'.format(1) }}", TEXT],
  ['indentation', "{{ 'a'|indent(10**10) }}", TEXT],
  ['JSON indentation', '{{ l|json(indent=10**10) }}', TEXT],
  ['a doubling list', repeatedly('[1]', 'ns.v + ns.v'), ITEMS],
  ['a repeated list', '{{ [0] * 10**12 }}', ITEMS],
  ['the hosts of a large network', "{{ 'fe80::/64'|network_hosts }}", ITEMS],
  ['a range', '{{ range(10**9) }}', /limit of 100000 items/],
  ['a power', '{{ 9 ** (9 ** 9) }}', DIGITS],
  ['repeated squaring', repeatedly('3', 'ns.v * ns.v'), DIGITS],
  ['a precision', "{{ '%.999999999f' % 1 }}", DIGITS],
  ['a macro that calls itself', '{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}', DEPTH],
  ['a loop that calls itself', '{% for i in l recursive %}{{ loop(l) }}{% endfor %}', DEPTH],
  ['a file that includes itself', "{% include 'self.jinja' %}", DEPTH],
  ['a block that calls itself', '{% block a %}{{ self.a() }}{% endblock %}', DEPTH],
  ['a list that holds itself', '{% do l.append(l) %}{{ l }}', DEPTH],
  ['a dict that holds itself, as YAML', '{% do d.update(me=d) %}{{ d|yaml }}', DEPTH],
  ['nested JSON', "{{ ('[' * 9999)|load_json }}", DEPTH],
  ['nested brackets', `{{ ${'('.repeat(9999)}1${')'.repeat(9999)} }}`, DEPTH],
  ['nested tags', '{% if 1 %}'.repeat(9999), DEPTH],
  ['a long chain of operators', `{{ 1${' + 1'.repeat(50_000)} }}`, /too deeply nested/],
  ['a long chain of generators', `${repeatedly('l', 'ns.v|select', 50_000)}{{ ns.v|list }}`, /too deeply nested/],
  ['a catastrophic regex', "{{ ('a' * 64 ~ '!')|regex_match('(a+)+$') }}", /regular expression .* limit of 1 second/],
  ['a slow replacement', "{{ ('a' * 99999)|regex_replace('a*a*a*b', '') }}", /regular expression .* limit of 1 second/],
])('a limit stops %s, and the next template renders', (_, source, limit) => {
  expect(() => render(source)).toThrow(
    expect.objectContaining({ name: 'SourceError', line: 1, reason: expect.stringMatching(limit) }),
  );
  expect(render('{% for i in range(2000) %}{% endfor %}{{ s|regex_match("(H+)+") }}')).toBe("('H',)");
});

test('the time that Salt functions take counts against the rendering', () => {
  let now = 0;
  vi.spyOn(performance, 'now').mockImplementation(() => now);
  const slow = () => (now += 4000);
  const source = "{% for i in range(9) %}{{ salt['test.sleep']() }}{% endfor %}";
  expect(() => render(source, { salt: () => slow })).toThrow(/limit of 10 seconds/);
  expect(now).toBe(12_000);
});

test('a template that a Salt function renders shares the limits', () => {
  const again = () => render("{{ salt['slsutil.renderer']() }}", { salt: () => again });
  expect(again).toThrow(DEPTH);
});

test('an oversized source is refused before it is read', () => {
  expect(() => compileTemplate('x'.repeat(16_000_001), 'big.sls')).toThrow(SourceError);
});

test('a pillar far larger than usual stays within the limits', () => {
  const source = `{% set ns = namespace(text='', all={}) %}
    {%- for i in range(20000) %}{% set ns.text = ns.text ~ 'host-%05d\n' % i %}{% do ns.all.update({i: [i]}) %}{% endfor %}
    {{- ns.text.split()|unique|sort|length }} {{ ns.all|json|load_json|length }}`;
  expect(render(source)).toBe('20000 20000');
});
