/** Past a limit comes a refusal that names it, in a process that has half the heap of a function that takes requests. */
import { fileURLToPath } from 'node:url';
import { beforeAll, expect, test } from 'vitest';
import { run, succeeded } from '../support/processes.ts';
import { EXCESSES } from './excesses.ts';

const told = new Map<string, string>();

beforeAll(async () => {
  const script = fileURLToPath(new URL('refuse.ts', import.meta.url));
  const output = await succeeded(run(process.execPath, ['--max-old-space-size=512', '--import', 'tsx', script]));
  for (const line of output.trim().split('\n')) told.set(JSON.parse(line).name, JSON.parse(line).told);
});

test.each(Object.keys(EXCESSES))('%s: the refusal names the limit', (name) => {
  expect(told.get(name)).toMatch(EXCESSES[name][1]);
});

test('after all of them, a job runs and the events can be read', () => {
  expect(told.get('afterwards')).toBe('returned');
});
