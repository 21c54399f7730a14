/** `npm run faults`: many seeds, one seed again, or each guard taken out in turn. */
import { parseArgs } from 'node:util';
import { GUARDS } from './guards.ts';
import { PROMISES } from './ledger.ts';
import { loadSimulation } from './load.ts';

const { values } = parseArgs({
  options: {
    seeds: { type: 'string', default: '2000' },
    from: { type: 'string', default: '1' },
    seed: { type: 'string' },
    guards: { type: 'boolean' },
    promise: { type: 'string' },
  },
});
const [first, count] = values.seed ? [Number(values.seed), 1] : [Number(values.from), Number(values.seeds)];
if (!Number.isInteger(first) || !Number.isInteger(count) || count < 1) {
  throw new Error('--seed, --from and --seeds take whole numbers');
}
const seeds = Array.from({ length: count }, (_, n) => first + n);

async function runSeeds() {
  const simulate = await loadSimulation();
  const totals: Record<string, number> = {};
  let [done, failed, stopped] = [0, 0, false];
  process.once('SIGINT', () => {
    stopped = true;
  });
  for (const seed of seeds) {
    if (stopped) break;
    const { broken, counts } = await simulate(seed);
    for (const { promise, detail } of broken.slice(0, 3)) console.log(`seed ${seed}: ${PROMISES[promise]}: ${detail}`);
    for (const [what, times] of Object.entries(counts)) totals[what] = (totals[what] ?? 0) + times;
    if (broken.length > 0) failed++;
    if (++done % 50 === 0) console.log(`${done} seeds, ${failed} failed`);
  }
  for (const what of Object.keys(totals).sort())
    console.log(`${totals[what].toLocaleString('en').padStart(12)} ${what}`);
  const { user, system } = process.cpuUsage();
  console.log(`${done} seeds from ${first}, ${failed} failed, in ${Math.round((user + system) / 1e6)} s of CPU`);
  if (failed > 0) console.log('To replay one: npm run faults -- --seed N');
  return failed;
}

async function runGuards() {
  // Each bundle has its own copy of the modules that clean up on a signal.
  process.setMaxListeners(0);
  let missed = 0;
  for (const guard of GUARDS.filter(({ promise }) => promise === (values.promise ?? promise))) {
    const simulate = await loadSimulation(guard);
    let caught: string | undefined;
    for (const seed of seeds) {
      const found = (await simulate(seed)).broken.find(({ promise }) => promise === guard.promise);
      caught = found && `caught by seed ${seed}: ${found.detail}`;
      if (caught) break;
    }
    if (!caught) missed++;
    console.log(`without "${guard.name}": ${caught ?? 'NOT CAUGHT'}`);
  }
  return missed;
}

process.exitCode = (await (values.guards ? runGuards() : runSeeds())) > 0 ? 1 : 0;
