/** A whole fleet signs in, boots and answers one job. */
import { deepStrictEqual } from 'node:assert';
import { cleanUp } from '../../test/support/processes.ts';
import { waitFor } from '../../test/support/wait.ts';
import { Crowd, fetchPillar, signIn } from '../load/crowd.ts';
import { zmqSite } from '../load/sites.ts';
import { startSaltern } from '../rig/masters.ts';
import { type Options, say, scaled, settled, timed } from '../rig/measure.ts';
import { cpuMs, peakMemoryMb } from '../rig/resources.ts';
import { type Summary, summary } from '../rig/summary.ts';

const RELAYS = 5;
/** V8 sizes its heaps by the machine, and on a large one lets gigabytes of garbage lie. */
const HEAP_LIMITS = '--max-old-space-size=640 --max-semi-space-size=16';

export interface Phase {
  seconds: number;
  cpuSeconds: number;
  usage: Summary;
}

async function run(minions: number) {
  const saltern = await startSaltern();
  const relays = [];
  for (let n = 0; n < RELAYS; n++) relays.push(await saltern.stack.startRelay(`site-${n}`));
  const pids = [...saltern.pids, ...relays.map(({ child }) => child.process.pid ?? 0)];
  const crowd = new Crowd(minions, relays.map(zmqSite));
  await saltern.ask('usage');

  /** Work that the phase leaves behind counts towards its calls and CPU, though nobody waits for it. */
  async function phase(title: string, work: () => Promise<unknown>): Promise<Phase> {
    say(`fleet: ${minions} minions ${title}`);
    const cpuBefore = cpuMs(pids);
    const ms = await timed(work);
    await waitFor(() => crowd.busy === 0, { timeout: 300_000 });
    await settled(pids);
    deepStrictEqual(crowd.faults, []);
    return {
      seconds: ms / 1000,
      cpuSeconds: (cpuMs(pids) - cpuBefore) / 1000,
      usage: summary(await saltern.ask('usage')),
    };
  }

  const phases = {
    signIn: await phase('sign in', () => crowd.each(signIn)),
    boot: await phase('fetch pillar and start', () =>
      crowd.each(async (minion) => {
        await fetchPillar(minion);
        await crowd.listen(minion);
        await minion.event(`salt/minion/${minion.id}/start`);
      }),
    ),
    job: await phase('answer a job', async () => {
      const returns = await saltern.stack.json('exec', '*', 'test.ping', '-t', '300');
      const absent = crowd.minions.filter(({ id }) => returns[id] !== true);
      const [first] = absent;
      if (first) throw new Error(`${absent.length} minions did not return, such as ${first.id}: ${returns[first.id]}`);
    }),
  };
  deepStrictEqual(crowd.answered, new Map(crowd.minions.map(({ id }) => [id, 1])));
  const memoryMb = peakMemoryMb(pids);
  const relayMemoryMb = (memoryMb - peakMemoryMb(saltern.pids)) / RELAYS;
  await crowd.close();
  await cleanUp();
  return { minions, phases, memoryMb, relayMemoryMb };
}

export async function fleet(options: Options) {
  const { NODE_OPTIONS = '' } = process.env;
  process.env.NODE_OPTIONS = `${NODE_OPTIONS} ${HEAP_LIMITS}`;
  try {
    const [small, large] = [await run(scaled(1000, options)), await run(scaled(10_000, options))];
    return { relays: RELAYS, heapLimits: HEAP_LIMITS, small, large };
  } finally {
    process.env.NODE_OPTIONS = NODE_OPTIONS;
  }
}
