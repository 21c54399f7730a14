/** Each part's own figures. A table reads only its part of the results. */
import type { Phase } from '../parts/fleet.ts';
import type { PartName, Results } from '../parts/index.ts';
import type { Cost, Work } from '../parts/requests.ts';
import { STATES } from '../rig/estate.ts';
import { storeCalls, total } from '../rig/usage.ts';
import { figure, percent, table } from './format.ts';

export const WORK_TITLES: Record<Work, string> = { signIn: 'Sign-in', pillar: 'Pillar', file: 'File hash' };
export const WORKS = Object.keys(WORK_TITLES) as Work[];
export const SUBJECT_TITLES = { salt: 'salt-master', stack: 'Saltern, whole stack', handlers: 'Saltern, handlers' };
export const SUBJECTS = Object.keys(SUBJECT_TITLES) as (keyof typeof SUBJECT_TITLES)[];
export const PHASE_TITLES = { signIn: 'Sign in', boot: 'Fetch pillar and start', job: 'Answer one job' };

function requests({ requests }: Results): string {
  const row = ({ cpuMs, cpuRangeMs, perSecond, p50Ms, p99Ms, storeCalls }: Cost) => [
    `${figure(cpuMs)} (${cpuRangeMs.map(figure).join(' to ')})`,
    ...[perSecond, p50Ms, p99Ms, storeCalls?.toFixed(2) ?? ''],
  ];
  const memory = SUBJECTS.map((subject) => `${SUBJECT_TITLES[subject]}: ${figure(requests[subject].memoryMb)} MB`);
  return `${table(
    ['Request', 'Master', 'CPU, ms', 'A second', 'p50, ms', 'p99, ms', 'Store calls'],
    ...WORKS.flatMap((work) =>
      SUBJECTS.map((subject, n) => [
        n ? '' : WORK_TITLES[work],
        SUBJECT_TITLES[subject],
        ...row(requests[subject][work]),
      ]),
    ),
  )}

Memory after the load. ${memory.join('. ')}.
One RSA-2048 private operation took ${figure(requests.rsaMs)} ms.`;
}

export function profiles({ requests }: Results): string {
  const columns = (['handlers', 'stack'] as const).flatMap((subject) =>
    WORKS.map((work) => ({ title: `${WORK_TITLES[work]}, ${subject}`, shares: requests[subject][work].profile ?? {} })),
  );
  const owners = new Set(columns.flatMap(({ shares }) => Object.keys(shares)));
  return table(
    ['', ...columns.map(({ title }) => title)],
    ...[...owners].map((owner) => [owner, ...columns.map(({ shares }) => percent(shares[owner] ?? 0))]),
  );
}

function minion({ minion: { ping, highstate, highstateUsage: usage } }: Results): string {
  const cell = ({ medianMs, leastMs, mostMs }: typeof ping.salt): string =>
    `${figure(medianMs)} (${figure(leastMs)} to ${figure(mostMs)})`;
  return `${table(
    ['Whole command, ms', 'Runs', '`salt`', '`saltern exec`'],
    ['`test.ping`', ping.runs, cell(ping.salt), cell(ping.saltern)],
    [`\`state.apply\`, ${STATES} states`, highstate.runs, cell(highstate.salt), cell(highstate.saltern)],
  )}

One such highstate made ${total(usage.invocations)} Lambda invocations and ${storeCalls(usage)} store calls.`;
}

function coldStart({ 'cold-start': { functions, bareMs, runs } }: Results): string {
  return `${table(
    ['Function', 'Package, kB', 'Load, ms more than bare Node', 'Peak memory, MB'],
    ...functions.map(({ name, kilobytes, overBareMs, memoryMb }) => [
      name,
      ...[kilobytes, overBareMs, memoryMb].map(Math.round),
    ]),
  )}

Each is the median of ${runs} fresh processes. Bare Node started in ${figure(bareMs)} ms.`;
}

function deletion({ deletion: { minions, deleted, relayCount, signIns } }: Results): string {
  return table(
    [`After deleting ${deleted} keys among ${figure(minions)}`, 'Other minions that signed in again'],
    ['salt-master', signIns.salt],
    [`Saltern, ${relayCount} relays, the deleted minions on one of them`, signIns.relays],
    ['Saltern, connectors', signIns.connectors],
  );
}

export function perMinion({ minions, phases }: Results['fleet']['large'], of: (phase: Phase) => number): number {
  return Object.values(phases).reduce((sum, phase) => sum + of(phase), 0) / minions;
}

function fleet({ fleet: { small, large, heapLimits } }: Results): string {
  const rows = [small, large].flatMap(({ minions, phases }) =>
    Object.entries(phases).map(([name, { seconds, cpuSeconds, usage }], n) => [
      n ? '' : minions,
      PHASE_TITLES[name as keyof typeof phases],
      seconds,
      ...[1000 * cpuSeconds, storeCalls(usage), usage.readUnits, usage.writeUnits].map((amount) => amount / minions),
    ]),
  );
  const memory = [small, large].map(({ minions, memoryMb }) => `${figure(memoryMb)} MB for ${figure(minions)} minions`);
  return `${table(['Minions', 'Phase', 'Seconds', 'CPU a minion, ms', 'Store calls a minion', 'Read units', 'Write units'], ...rows)}

Peak memory of the stack and the relays together: ${memory.join(', and ')}, of which each relay took ${figure(large.relayMemoryMb)} MB.
Every process ran with \`${heapLimits}\`.`;
}

function idle({ idle: { ticks, usage } }: Results): string {
  const amounts = [total(usage.invocations), storeCalls(usage), usage.readUnits, usage.writeUnits];
  return table(
    ['', 'Lambda invocations', 'Store calls', 'Read units', 'Write units'],
    ['One idle minute, with no minions', ...amounts.map((amount) => amount / ticks)],
  );
}

export const TABLES: Record<PartName, (results: Results) => string> = {
  requests,
  minion,
  'cold-start': coldStart,
  deletion,
  fleet,
  idle,
};
