/** What one request costs each master. */
import { strictEqual } from 'node:assert';
import { sign } from 'node:crypto';
import { dictOf } from '../../lib/salt/value.ts';
import { cleanUp } from '../../test/support/processes.ts';
import type { KeyPair, SimulatedMinion } from '../../test/support/simulated-minion.ts';
import type { Site as Ports } from '../../test/support/stack.ts';
import { Crowd, fetchPillar, signIn } from '../load/crowd.ts';
import { keyPairs } from '../load/keys.ts';
import { zmqSite } from '../load/sites.ts';
import { SAMPLE_FILE } from '../rig/estate.ts';
import { type Probed, startHandlersApart, startSaltern, startSaltMaster } from '../rig/masters.ts';
import { median, type Options, percentile, say, scaled, settled, timed } from '../rig/measure.ts';
import { sharesOf } from '../rig/profile.ts';
import { cpuMs, memoryMb } from '../rig/resources.ts';
import { type Counts, storeCalls } from '../rig/usage.ts';

const MINIONS = 64;
const IN_FLIGHT = 8;
/** V8 takes some thousands of requests to compile the hot paths, on threads whose time would count. */
const WARM_UP_CPU_MS = 7000;
const ROUNDS = 3;
const ROUND_MS = 1500;

type Act = (minion: SimulatedMinion) => Promise<void>;

const WORK = {
  signIn,
  pillar: fetchPillar,
  async file(minion) {
    const reply = await minion.send({ cmd: '_file_hash', path: SAMPLE_FILE.path, saltenv: 'base' });
    strictEqual(dictOf(reply).get('hsum'), SAMPLE_FILE.hsum);
  },
} satisfies Record<string, Act>;

export type Work = keyof typeof WORK;

export interface Cost {
  /** The median round's, and the least and the most of all rounds. */
  cpuMs: number;
  cpuRangeMs: [number, number];
  perSecond: number;
  p50Ms: number;
  p99Ms: number;
  requests: number;
  storeCalls?: number;
  profile?: Counts;
}

export type Costs = Record<Work, Cost> & { memoryMb: number };

/** Keeps so many requests in flight for so long, and gives the time that each took. */
async function drive({ minions }: Crowd, act: Act, inFlight: number, ms: number): Promise<number[]> {
  const end = performance.now() + ms;
  const latencies: number[] = [];
  const lane = async (_: unknown, first: number): Promise<void> => {
    for (let n = first; performance.now() < end; n += inFlight) {
      latencies.push(await timed(() => act(minions[n % minions.length] as SimulatedMinion)));
    }
  };
  await Promise.all(Array.from({ length: inFlight }, lane));
  return latencies;
}

type Subject = Ports & Pick<Probed, 'pids'> & Partial<Probed>;

async function costOf(subject: Subject, crowd: Crowd, act: Act, inFlight: number, options: Options): Promise<Cost> {
  const warmAt = cpuMs(subject.pids) + scaled(WARM_UP_CPU_MS, options);
  while (cpuMs(subject.pids) < warmAt) await drive(crowd, act, IN_FLIGHT, 500);
  await subject.ask?.('usage');
  const [cpu, rates, latencies]: [number[], number[], number[]] = [[], [], []];
  for (let round = 0; round < ROUNDS; round++) {
    const [cpuBefore, start] = [cpuMs(subject.pids), performance.now()];
    const times = await drive(crowd, act, inFlight, scaled(ROUND_MS, options));
    rates.push((1000 * times.length) / (performance.now() - start));
    cpu.push((cpuMs(subject.pids) - cpuBefore) / times.length);
    latencies.push(...times);
  }
  const cost: Cost = {
    cpuMs: median(cpu),
    cpuRangeMs: [Math.min(...cpu), Math.max(...cpu)],
    perSecond: median(rates),
    p50Ms: median(latencies),
    p99Ms: percentile(latencies, 0.99),
    requests: latencies.length,
  };
  if (!subject.ask) return cost;
  const usage = await subject.ask('usage');
  await subject.ask('startProfile');
  await drive(crowd, act, inFlight, scaled(ROUND_MS, options));
  return { ...cost, storeCalls: storeCalls(usage) / cost.requests, profile: sharesOf(await subject.ask('endProfile')) };
}

async function costsOf(title: string, subject: Subject, inFlight: number, options: Options): Promise<Costs> {
  say(`requests: ${title}`);
  const crowd = new Crowd(MINIONS, [zmqSite(subject)]);
  await crowd.each(signIn);
  await crowd.each(fetchPillar, IN_FLIGHT);
  await settled(subject.pids);
  const measure = (work: Work): Promise<Cost> => costOf(subject, crowd, WORK[work], inFlight, options);
  const costs = { signIn: await measure('signIn'), pillar: await measure('pillar'), file: await measure('file') };
  await crowd.close();
  return { ...costs, memoryMb: memoryMb(subject.pids) };
}

function rsaMs(): number {
  const [{ privateKey }] = keyPairs(1) as [KeyPair];
  const times = Array.from({ length: 500 }, () => {
    const start = performance.now();
    sign('sha1', Buffer.alloc(1000), privateKey);
    return performance.now() - start;
  });
  return median(times);
}

export async function requests(options: Options) {
  const saltern = await startSaltern();
  const stack = await costsOf('the whole local stack', saltern, IN_FLIGHT, options);
  const apart = await startHandlersApart(saltern);
  // A Lambda environment serves one request at a time.
  const handlers = await costsOf('the handlers alone', apart, 1, options).finally(apart.stop);
  await cleanUp();
  const rsa = rsaMs();
  const salt = await costsOf('salt-master', await startSaltMaster(), IN_FLIGHT, options);
  return { rsaMs: rsa, inFlight: IN_FLIGHT, salt, stack, handlers };
}
