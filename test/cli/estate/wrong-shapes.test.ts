import fc from 'fast-check';
import { expect, it } from 'vitest';
import { SALTERN_KEYS, SUPPORTED_KEYS } from '../../../lib/master/config/sort-keys.ts';
import { estateDir, readEstate } from '../../support/estate.ts';
import { writeFiles } from '../../support/processes.ts';

const word = fc.constantFrom(
  '',
  'x',
  '*',
  '(',
  'salt',
  'git',
  'gitfs',
  'base',
  'http_json',
  'vault',
  'ids',
  'constructor',
  '__env__',
);
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom(null, true, false, 0, -1, 7, 1.5, 1e300),
    word,
    fc.array(tie('value'), { maxLength: 2 }),
    fc.dictionary(word, tie('value'), { maxKeys: 2 }),
  ),
}));
const key = fc.constantFrom(...SUPPORTED_KEYS, 'engines', 'thorium_roots', 'module_dirs', 'extension_modules');
const config = fc.tuple(
  fc.dictionary(key, value, { minKeys: 10, maxKeys: 30 }),
  fc.record({
    ext_pillar: value,
    gitfs_remotes: value,
    saltern: fc.dictionary(fc.constantFrom(...SALTERN_KEYS), value),
  }),
);

it('answers a config of any shape with findings that have a line, and never crashes', async () => {
  const dir = estateDir();
  const property = fc.asyncProperty(config, async ([any, nested]) => {
    const options = { file_roots: { base: ['salt'] }, fileserver_backend: ['roots', 'gitfs'], ...nested, ...any };
    writeFiles(dir, {
      master: Object.entries(options)
        .map(([name, item]) => `${name}: ${JSON.stringify(item)}\n`)
        .join(''),
    });
    const { errors } = await readEstate(dir, [`/srv=${dir}`]);
    expect(errors.filter((error) => error.startsWith('master: '))).toEqual([]);
  });
  await fc.assert(property, { seed: 6, numRuns: 100 });
});
