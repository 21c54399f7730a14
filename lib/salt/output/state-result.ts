/** One state of a state run, as the highstate outputter shows it. */
import { truthy } from '../python/compare.ts';
import { str } from '../python/text.ts';
import { type Dict, isDict, type Value } from '../value.ts';
import type { Colour, Paint } from './colour.ts';
import { formatNested } from './nested.ts';
import { printable, printableLine } from './text.ts';

export interface StateResult {
  readonly id: string;
  readonly name: string;
  readonly fun: string;
  /** `null` is a change that `test=True` did not make. */
  readonly result: boolean | null;
  readonly changed: boolean;
  readonly fields: Dict;
}

/** The width of the labels, which later lines of a field are indented by. */
const MARGIN = ' '.repeat(14);
const WIDTH = 80;

/** Reads one member of a state run, whose key is `module_|-id_|-name_|-function`. */
export function readState(key: Value, fields: Value): StateResult | undefined {
  const [module, id, name, ...rest] = typeof key === 'string' ? key.split('_|-') : [];
  if (id === undefined || name === undefined || rest.length === 0 || !isDict(fields)) return undefined;
  const result = fields.get('result');
  if (result !== null && typeof result !== 'boolean') return undefined;
  return { id, name, fun: `${module}.${rest.at(-1)}`, result, changed: truthy(fields.get('changes') ?? null), fields };
}

function colourOf({ result, changed }: StateResult): Colour {
  if (result === null) return 'lightYellow';
  if (!result) return 'red';
  return changed ? 'cyan' : 'green';
}

function field(state: StateResult, name: string): string {
  const value = state.fields.get(name);
  return value === undefined ? '' : printable(str(value));
}

function warningsOf({ fields }: StateResult): string {
  const warnings = fields.get('warnings') ?? [];
  return printable((Array.isArray(warnings) ? warnings : [warnings]).map((warning) => str(warning)).join('\n'));
}

function wrap(text: string): string {
  const words = new RegExp(`\\S.{0,${WIDTH - MARGIN.length - 1}}(?= |$)|\\S+`, 'g');
  return (text.replace(/\s/g, ' ').match(words) ?? []).map((line) => line.trimEnd()).join(`\n${MARGIN}`);
}

function commentOf(state: StateResult): string {
  const comment = field(state, 'comment').trim().replaceAll('\n', `\n${MARGIN}`);
  const data = state.fields.get('data');
  if (data === undefined) return comment;
  const additions = isDict(data)
    ? [...data].map(([key, item]) => `\n\t\t${str(key)}: ${str(item)}`)
    : (Array.isArray(data) ? data : [data]).map((item) => ` ${str(item)}`);
  return comment + printable(additions.join(''));
}

function changesOf(state: StateResult, paint: Paint): string {
  const changes = state.fields.get('changes');
  if (!state.changed) return '';
  if (!isDict(changes)) return `Invalid Changes data: ${field(state, 'changes')}`;
  return `\n${formatNested(changes, { paint, indent: MARGIN.length }).trimEnd()}`;
}

export function formatFull(state: StateResult, paint: Paint): string {
  const colour = colourOf(state);
  const duration = field(state, 'duration');
  const timed = state.fields.has('start_time');
  const rows = {
    ID: printable(state.id),
    Function: printableLine(state.fun),
    Name: state.name === state.id ? undefined : printable(state.name),
    Result: str(state.result),
    Comment: commentOf(state),
    Started: timed ? field(state, 'start_time') : undefined,
    Duration: timed ? duration && `${duration} ms` : undefined,
  };
  return [
    paint(colour, '----------'),
    ...Object.entries(rows)
      .filter(([, text]) => text !== undefined)
      .map(([label, text]) => `    ${paint(colour, `${label.padStart(8)}: ${text}`)}`),
    paint(colour, `     Changes:   ${changesOf(state, paint)}`),
    ...(state.fields.has('warnings') ? [`   ${paint('lightRed', ` Warnings: ${wrap(warningsOf(state))}`)}`] : []),
  ].join('\n');
}

function outcomeOf({ result, changed }: StateResult): string {
  if (result === null) return 'Differs';
  if (!result) return 'Failed';
  return changed ? 'Changed' : 'Clean';
}

export function formatTerse(state: StateResult, paint: Paint): string {
  const warnings = state.fields.has('warnings') ? paint('lightRed', `Warnings:\n${warningsOf(state)}`) : '';
  const times = state.fields.has('start_time')
    ? ` - Started: ${field(state, 'start_time')} - Duration: ${field(state, 'duration')} ms`
    : '';
  const line = ` Name: ${printable(state.name)} - Function: ${printableLine(state.fun)} - Result: ${outcomeOf(state)}`;
  return `${warnings} ${paint(colourOf(state), line + times)}`;
}
