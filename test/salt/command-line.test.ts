import { expect, test } from 'vitest';
import { parseArguments } from '../../lib/salt/command-line.ts';
import { repr } from '../../lib/salt/python/text.ts';
import { askSalt } from '../support/salt-python.ts';

const WORDS = [
  ...String.raw`nginx 1 -1 +1 1.0 1.10 1e3 1.0e+3 .5 0644 0 00 089 0x1f 0b11 1_000 _ 12:30 1:2:3 True true yes No on OFF y None
    none null ~ --- ... | ! > - ? * & % @ # #x a#b {} [] {a [a a: :a 'quoted' "1" '1' '' it's /etc/motd salt://a/b C:\temp $HOME
    2024-01-02 10.0.0.1 20240102030405060708 99999999999999999999999 é=1 a.b-c=1 1a=1 a==b a=b=c =a = *.conf !x &a << .inf
    {"a":1} {"a":{"b":[1,2.0,null]}} [a,b] a,b`.split(/\s+/),
  ...['', ' ', ' 1', '1 ', ' a ', 'echo hi', 'echo a: b', '- a', 'ls # all', '1 # one', 'a: b # c', '{a: 1, b: [x]}'],
  ...['{a: 1, a: 2}', ' [1]', 'a\nb', 'a\tb', '1\n', 'echo "a" | wc -c', '"a" b', '[ -f /x ] && echo y', '{ echo a; }'],
  ...['2024-01-02 03:04:05', '!!str 1', '{{ a }}', '--- a', 'a  b'],
];

test('arguments are read as the installed Salt reads them', { timeout: 30_000 }, () => {
  const cases = [
    ...WORDS.flatMap((word) => [
      [[word], []],
      [[`key=${word}`], []],
    ]),
    [['a=1', 'first', 'b=2', '2', 'a=3'], ['b']],
  ];
  const source = `
import salt.utils.args
def exact(value):
    if isinstance(value, dict): return {key: exact(value[key]) for key in sorted(value, key=lambda key: key == '__kwarg__')}
    return [exact(item) for item in value] if isinstance(value, list) else value
def answer(words, unparsed): return repr(exact(salt.utils.args.parse_input(words, no_parse=unparsed)))
`;
  const expected = askSalt(source, cases);
  const differences = cases
    .map(([words, unparsed], index) => ({ words, salt: expected[index], ours: repr(parseArguments(words, unparsed)) }))
    .filter(({ salt, ours }) => salt !== ours);
  expect(differences).toEqual([]);
});
