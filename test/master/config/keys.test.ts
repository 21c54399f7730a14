import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { DEFAULT_CONFIG } from '../../../lib/master/config/config.ts';
import { parseConfig } from '../../../lib/master/config/parse.ts';
import { IGNORED, REFUSED } from '../../../lib/master/config/salt-keys.ts';
import { SALTERN_KEYS, SUPPORTED_KEYS, sortKey } from '../../../lib/master/config/sort-keys.ts';
import { askSalt } from '../../support/salt-python.ts';

const [defaults] = askSalt(
  `
import json, salt.config
def plain(value):
    return dict(value) if hasattr(value, "keys") else list(value)
def answer():
    return json.loads(json.dumps(dict(salt.config.DEFAULT_MASTER_OPTS), default=plain))
`,
  [[]],
);

describe("the installed Salt's master options", () => {
  it('are each supported, ignored or refused', () => {
    expect(defaults.size).toBeGreaterThan(300);
    expect([...defaults.keys()].filter((key) => sortKey(key, 'changed').kind === 'own')).toEqual([]);
  });

  it("are accepted at their defaults, which are Saltern's too", () => {
    const { config, errors, warnings } = parseConfig(defaults, {});
    expect([...errors, ...warnings]).toEqual([]);
    expect({ ...config, opts: undefined }).toEqual(DEFAULT_CONFIG);
  });
});

describe('docs/configuration.md', () => {
  const page = readFileSync(new URL('../../../docs/configuration.md', import.meta.url), 'utf8');
  const section = (title) => page.split(/^## /m).find((part) => part.startsWith(title));
  const rows = (title) => [...section(title).matchAll(/^\| (`.*?) \| (.*) \|$/gm)];
  const keysOf = (cell) => [...cell.matchAll(/`([^`]+)`/g)].map(([, key]) => key);

  it('lists the supported keys', () => {
    expect(new Set(rows('Supported keys').flatMap(([, cell]) => keysOf(cell)))).toEqual(SUPPORTED_KEYS);
  });

  it("lists Saltern's own blocks", () => {
    const blocks = rows("Saltern's own").flatMap(([, cell]) => keysOf(cell).map((key) => key.split('.')[0]));
    expect(new Set(blocks)).toEqual(new Set(SALTERN_KEYS));
  });

  it('lists the ignored keys, with why', () => {
    expect(rows('Ignored keys').map(([, cell, why]) => ({ keys: keysOf(cell), why }))).toEqual(IGNORED);
  });

  it('lists the refused keys, with what to do instead', () => {
    expect(rows('Refused keys').map(([, cell, instead]) => ({ keys: keysOf(cell), instead }))).toEqual(REFUSED);
  });
});
