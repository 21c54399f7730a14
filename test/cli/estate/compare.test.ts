import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { differences, readDump } from '../../../lib/cli/estate/compare.ts';
import { readGrains } from '../../../lib/cli/estate/preview.ts';
import { parseJson } from '../../../lib/salt/python/json.ts';
import { parseYaml } from '../../../lib/salt/yaml/index.ts';
import { tempDir } from '../../support/processes.ts';

const file = (text) => join(tempDir({ file: text }), 'file');

describe('comparing a pillar with a dump', () => {
  it('names each key that differs, and no value', () => {
    const salt = parseJson(
      '{"db": {"pw": "hush1", "gone": "hush2"}, "n": 1.0, "l": [1], "m": [{"a": 1}], "x": "**********"}',
    );
    const saltern = parseYaml('{db: {pw: hush3, new: hush4}, n: 1, l: [1, 2], m: [{a: 2}], x: hush5}', 'pillar');
    expect(differences(salt, saltern)).toEqual([
      { key: 'db:pw', problem: 'the values differ' },
      { key: 'db:gone', problem: 'only in Salt' },
      { key: 'db:new', problem: 'only in Saltern' },
      { key: 'n', problem: 'a float in Salt, an integer in Saltern' },
      { key: 'l', problem: '1 items in Salt, 2 in Saltern' },
      { key: 'm:0:a', problem: 'the values differ' },
      { key: 'x', problem: 'masked in the dump; dump it with unmask=True' },
    ]);
  });

  it('allows for what JSON does to keys, and keeps large integers exact', () => {
    const saltern = parseYaml('{big: 9007199254740993, 80: http}', 'pillar');
    expect(differences(parseJson('{"80": "http", "big": 9007199254740993}'), saltern)).toEqual([]);
    expect(differences(parseJson('{"80": "http", "big": 9007199254740992}'), saltern)).toHaveLength(1);
  });

  it.each([
    ['with --static', '{"a": {"k": 1}, "b": {}}'],
    ['without --static', '{\n  "a": {\n    "k": 1\n  }\n}\n{\n  "b": {}\n}\n'],
    ['by PowerShell', Buffer.from('\ufeff{"a": {"k": 1},\r\n"b": {}}', 'utf16le')],
  ])('reads a dump made %s', async (_how, text) => {
    expect(await readDump(file(text))).toEqual(parseJson('{"a": {"k": 1}, "b": {}}'));
  });

  it.each(['', '{}', 'a:\n  hush: 1', '{"a": {"hush": '])(
    'refuses the dump %j, and says how to make one',
    async (text) => {
      await expect(readDump(file(text))).rejects.toThrow(/^(?!.*hush).*pillar.items --out json/);
    },
  );
});

it.each(['os: Debian', '{\n\t"os": "Debian"\n}', '{"local": {"os": "Debian"}}', 'web1:\n  os: Debian'])(
  'reads the grains %j',
  async (text) => {
    expect(await readGrains(file(text), 'web1')).toEqual(new Map([['os', 'Debian']]));
  },
);
