/** The writes of the large run by partition key, carried forward to a larger fleet. */
import type { Results } from '../parts/index.ts';
import { figure, table } from './format.ts';
import { PHASE_TITLES } from './tables.ts';

const MINIONS = 100_000;
const SECONDS = 60;
const PARTITION_UNITS_PER_SECOND = 1000;
/** Kinds below this on their hottest key share one line. */
const NOTABLE_UNITS = 100;

export function partitions({ fleet: { large } }: Results): string {
  const rate = (units: number): number => (units * MINIONS) / large.minions / SECONDS;
  const loads = Object.entries(large.phases)
    .flatMap(([phase, { usage }]) =>
      Object.entries(usage.kinds).map(([kind, load]) => ({
        ...load,
        kind,
        phase: PHASE_TITLES[phase as keyof typeof PHASE_TITLES],
      })),
    )
    .sort((a, b) => b.hottestUnits - a.hottestUnits);
  const notable = loads.filter(({ hottestUnits }) => hottestUnits >= NOTABLE_UNITS);
  const rest = [...new Set(loads.slice(notable.length).map(({ kind }) => kind))].filter(
    (kind) => !notable.some((load) => load.kind === kind),
  );
  const hottest = rate(loads[0]?.hottestUnits ?? 0);
  const busiest = Math.max(...Object.values(large.phases).map(({ usage }) => rate(usage.writeUnits)));

  return `${table(
    ['Items', 'Phase', 'Partition keys', 'Write units', 'On the hottest key', `A second there, at ${figure(MINIONS)}`],
    ...notable.map(({ kind, phase, keys, units, hottestUnits }) => [
      kind,
      phase,
      keys,
      units,
      hottestUnits,
      rate(hottestUnits),
    ]),
  )}

No other key took ${NOTABLE_UNITS} units in a phase (${rest.join(', ')}).
The hottest key would reach its limit only if all ${figure(MINIONS)} minions went through its phase in ${figure((SECONDS * hottest) / PARTITION_UNITS_PER_SECOND)} seconds.
The table as a whole would take up to ${figure(busiest)} write units a second.`;
}
