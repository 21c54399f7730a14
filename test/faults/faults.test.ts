/** A few fixed seeds of the simulation. `npm run faults` runs thousands, and takes out each guard in turn. */
import { readFileSync } from 'node:fs';
import { beforeAll, expect, test } from 'vitest';
import { FAULTS } from './faulty-stack.ts';
import { GUARDS } from './guards.ts';
import { PROMISES } from './ledger.ts';
import { loadSimulation } from './load.ts';

const SEEDS = [1, 2, 3, 4, 5];

let simulate: Awaited<ReturnType<typeof loadSimulation>>;
const runs = new Map();

beforeAll(async () => {
  simulate = await loadSimulation();
  for (const seed of SEEDS) runs.set(seed, await simulate(seed));
}, 400_000);

test.each(SEEDS)('every promise holds with seed %d', (seed) => {
  expect(runs.get(seed).broken, `npm run faults -- --seed ${seed}`).toEqual([]);
});

test('between them, these seeds meet every fault', () => {
  const others = ['link dropped', 'minions reaped', 'keys removed', 'publish keys changed', 'targets timed-out'];
  const met = [...runs.values()].flatMap(({ counts }) => Object.keys(counts));
  expect([...FAULTS, ...others].filter((what) => !met.includes(what))).toEqual([]);
});

test('a seed replays call for call', async () => {
  expect(await simulate(SEEDS[0])).toEqual(runs.get(SEEDS[0]));
  expect(runs.get(SEEDS[0]).trace).not.toBe(runs.get(SEEDS[1]).trace);
});

test('each promise has a guard that can be taken out', () => {
  const sourceOf = (file) => readFileSync(new URL(`../../lib/${file}`, import.meta.url), 'utf8');
  const gone = GUARDS.filter(({ file, text, without }) => sourceOf(file).replace(text, without) === sourceOf(file));
  expect(gone).toEqual([]);
  const unguarded = Object.keys(PROMISES).filter((name) => !GUARDS.some(({ promise }) => promise === name));
  expect(unguarded).toEqual(['errors']);
});

test('with a guard taken out, a seed fails', { timeout: 400_000 }, async () => {
  const unguarded = await loadSimulation(GUARDS.find(({ promise }) => promise === 'batch'));
  const broken = [];
  for (const seed of SEEDS) if (broken.length === 0) broken.push(...(await unguarded(seed)).broken);
  expect(broken.map(({ promise }) => promise)).toContain('batch');
});
