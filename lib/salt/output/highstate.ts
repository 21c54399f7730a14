import { str } from '../python/text.ts';
import { isDict, type Value } from '../value.ts';
import { type Colour, type Paint, plain } from './colour.ts';
import { decoded } from './data.ts';
import { formatNested } from './nested.ts';
import { formatFull, formatTerse, readState, type StateResult } from './state-result.ts';
import { printable, printableLine, printableLines } from './text.ts';

/** Which states get one line. With the suffix `_id`, a mode shows each state's id in place of its name. */
const TERSE = {
  full: () => false,
  terse: () => true,
  mixed: (state) => state.result !== false,
  changes: (state) => state.result === true && !state.changed,
} satisfies Record<string, (state: StateResult) => boolean>;

type Mode = keyof typeof TERSE;

export type StateOutput = Mode | `${Mode}_id`;

export const STATE_OUTPUTS = Object.keys(TERSE).flatMap((mode) => [mode, `${mode}_id`]) as StateOutput[];

export interface HighstateOptions {
  readonly paint?: Paint;
  readonly stateOutput?: StateOutput;
  /** If false, states that succeeded with no changes are only counted. */
  readonly stateVerbose?: boolean;
}

function numberIn({ fields }: StateResult, name: string): number {
  return Number.parseFloat(str(fields.get(name) ?? 0)) || 0;
}

/** The states in the order that they ran, if this is a state run. */
function readRun(run: Value): StateResult[] | undefined {
  if (!isDict(run)) return undefined;
  const states = [...run].map(([key, fields]) => readState(key, fields));
  if (!states.every((state) => state !== undefined)) return undefined;
  return states.sort((a, b) => numberIn(a, '__run_num__') - numberIn(b, '__run_num__'));
}

/** Parallel states overlap, so only the longest of them counts. */
function runTime(states: StateResult[]): [amount: string, unit: string] {
  let serial = 0;
  let parallel = 0;
  for (const state of states) {
    if (state.fields.has('__parallel__')) parallel = Math.max(parallel, numberIn(state, 'duration'));
    else serial += numberIn(state, 'duration');
  }
  const ms = serial + parallel;
  return ms > 999 ? [(ms / 1000).toFixed(3), 's'] : [ms.toFixed(3), 'ms'];
}

function formatSummary(host: string, states: StateResult[], warnings: number, paint: Paint): string[] {
  const withResult = (result: boolean | null) => states.filter((state) => state.result === result).length;
  const [succeeded, failed, untried] = [withResult(true), withResult(false), withResult(null)];
  const changed = states.filter((state) => state.changed).length;
  const digits = states.length > 0 ? String(Math.max(succeeded, failed, untried, warnings)).length : 0;
  const width = 'Succeeded: '.length + digits;
  const rule = '-'.repeat(width);
  const tally = (label: string, amount: number) => `${label}: ${String(amount).padStart(width - label.length - 2)}`;
  const remarks = [
    ...(untried > 0 ? [paint('lightYellow', `unchanged=${untried}`)] : []),
    ...(changed > 0 ? [paint('green', `changed=${changed}`)] : []),
  ];
  const [time, unit] = runTime(states);
  return [
    paint('cyan', `\nSummary for ${host}\n${rule}`),
    paint('green', tally('Succeeded', succeeded + untried)) + (remarks.length > 0 ? ` (${remarks.join(', ')})` : ''),
    paint(failed > 0 ? 'red' : 'cyan', tally('Failed', failed)),
    ...(warnings > 0 ? [paint('lightRed', tally('Warnings', warnings))] : []),
    paint('cyan', `${rule}\nTotal states run: ${String(states.length).padStart(width - 7)}`),
    paint('cyan', `Total run time: ${time.padStart(width - 5)} ${unit}`),
  ];
}

function hostColour(states: StateResult[]): Colour {
  const lastAmiss = states.findLast((state) => state.result !== true);
  if (!lastAmiss) return 'green';
  return lastAmiss.result === null ? 'lightYellow' : 'red';
}

function formatRun(host: string, states: StateResult[], options: HighstateOptions): string[] {
  const { paint = plain, stateOutput = 'full', stateVerbose = true } = options;
  const [mode, byId] = stateOutput.split('_') as [Mode, string?];
  const isTerse: (state: StateResult) => boolean = TERSE[mode];
  const shown = states
    .filter((state) => stateVerbose || state.changed || state.result !== true)
    .map((state) => (byId ? { ...state, name: state.id } : state));
  const warnings = shown.filter((state) => !isTerse(state) && state.fields.has('warnings')).length;
  return [
    paint(hostColour(states), `${host}:`),
    ...shown.map((state) => (isTerse(state) ? formatTerse : formatFull)(state, paint)),
    ...formatSummary(host, states, warnings, paint),
  ];
}

/** Salt's outputter for one minion's state run. A return of any other shape is shown nested, so that none of it is lost. */
export function formatHighstate(id: string, value: Value, options: HighstateOptions = {}): string {
  const { paint = plain } = options;
  const host = printableLine(id);
  const run = decoded(value);
  if (typeof run === 'string') {
    return [paint('cyan', `${host}:`), ...printableLines(run).map((line) => paint('green', `    ${line}`))].join('\n');
  }
  if (Array.isArray(run)) {
    const errors = run.map((error) => paint('lightRed', `----------\n    ${printable(str(error))}`));
    return [paint('lightRed', `${host}:`), `    ${paint('lightRed', 'Data failed to compile:')}`, ...errors].join('\n');
  }
  const states = readRun(run);
  return states ? formatRun(host, states, options).join('\n') : formatNested(new Map([[id, run]]), { paint });
}
