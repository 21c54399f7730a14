import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../scripts/tool-paths.js';

/** What each layer may import, besides itself and the manifest. */
const LAYERS = {
  'lib/cli/': ['lib/local/', 'lib/master/', 'lib/link/', 'lib/aws/', 'lib/salt/', 'package.json'],
  'lib/local/': ['functions/', 'lib/link/protocol.ts'],
  'functions/': ['lib/master/', 'lib/link/protocol.ts', 'lib/salt/'],
  'lib/master/': ['lib/aws/', 'lib/salt/', 'lib/link/protocol.ts'],
  'lib/link/': ['lib/salt/'],
  'lib/aws/': [],
  'lib/salt/': [],
  'lib/infra/': [],
  'lib/index.ts': ['lib/infra/'],
  'lib/manifest.ts': [],
};

const imports = ['lib', 'functions']
  .flatMap((folder) => readdirSync(join(ROOT, folder), { recursive: true }).map((name) => join(folder, name)))
  .filter((file) => file.endsWith('.ts'))
  .flatMap((file) =>
    [...readFileSync(join(ROOT, file), 'utf8').matchAll(/(?:\bfrom |\bimport[( ])'([^']+)'/g)].map(([, name]) => ({
      file,
      local: name.startsWith('.'),
      name: name.startsWith('.') ? join(dirname(file), name) : name,
    })),
  );

test('imports run one way', () => {
  const against = imports.filter(({ file, local, name }) => {
    const layer = Object.keys(LAYERS).find((prefix) => file.startsWith(prefix));
    return local && ![layer, 'lib/manifest.ts', ...LAYERS[layer]].some((prefix) => name.startsWith(prefix));
  });
  expect(against).toEqual([]);
});

test.each([
  ['@aws-sdk/client-', 'lib/aws'],
  ['aws-cdk-lib', 'lib/infra'],
  ['dynalite', 'lib/local'],
])('%s is imported by %s alone', (prefix, layer) => {
  const importers = imports
    .filter(({ name }) => name.startsWith(prefix))
    .map(({ file }) => file.split('/', 2).join('/'));
  expect([...new Set(importers)]).toEqual([layer]);
});
