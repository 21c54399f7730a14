import { total, type Usage } from './usage.ts';

/** The keys of one kind of item, such as `minion`, or of the due index. */
export interface KindLoad {
  keys: number;
  units: number;
  hottestUnits: number;
}

/** A `Usage` whose many partition keys are summed up by kind. */
export interface Summary extends Omit<Usage, 'writeUnits'> {
  writeUnits: number;
  kinds: Record<string, KindLoad>;
}

export function summary({ writeUnits, ...rest }: Usage): Summary {
  const kinds: Summary['kinds'] = {};
  for (const [key, units] of Object.entries(writeUnits)) {
    const name = key.startsWith('due:') ? 'due index' : (key.split('#')[0] as string);
    const { keys, units: before, hottestUnits } = kinds[name] ?? { keys: 0, units: 0, hottestUnits: 0 };
    kinds[name] = { keys: keys + 1, units: before + units, hottestUnits: Math.max(hottestUnits, units) };
  }
  return { ...rest, writeUnits: total(writeUnits), kinds };
}
