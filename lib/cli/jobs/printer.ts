import { type Command, InvalidArgumentError, Option } from 'commander';
import { formatHighstate, STATE_OUTPUTS, type StateOutput } from '../../salt/output/highstate.ts';
import { formatJson } from '../../salt/output/json.ts';
import { formatNested } from '../../salt/output/nested.ts';
import { formatTxt } from '../../salt/output/txt.ts';
import type { Value } from '../../salt/value.ts';
import { unpack } from '../../salt/wire/msgpack.ts';
import { type OutputOptions, withConnection, withOutput } from '../options.ts';
import { paintFor, printFormatted } from '../terminal.ts';
import { absenceOf, hasSucceeded, type Result } from './results.ts';

export interface ReturnOptions extends OutputOptions {
  readonly stateOutput?: StateOutput;
  readonly stateVerbose?: boolean;
  readonly static?: boolean;
  readonly hideTimeout?: boolean;
}

function trueOrFalse(text: string): boolean {
  if (/^(true|false)$/i.test(text)) return text.toLowerCase() === 'true';
  throw new InvalidArgumentError('Give True or False.');
}

/** Adds a command that prints minions' returns. */
export function returnsCommand(parent: Command, usage: string): Command {
  return withOutput(withConnection(parent.command(usage)), ['highstate', 'txt', 'quiet'])
    .addOption(new Option('--state-output <mode>', 'how much of each state to show').choices(STATE_OUTPUTS))
    .option('--state-verbose <bool>', 'False hides the states that were already right', trueOrFalse);
}

export type Outcome = Pick<Result, 'id' | 'status' | 'reason' | 'result'>;

/** A return that came after its deadline is a failure, and is shown as one; `jobs show` has it. */
function returnOf(outcome: Outcome): Value {
  return outcome.status === 'returned' && outcome.result ? unpack(outcome.result.return) : absenceOf(outcome);
}

/** Formats one minion's return as `salt` does: by `--out`, or else by the outputter that the function names. */
export function formatReturn(outcome: Outcome, value: Value, options: ReturnOptions): string {
  const paint = paintFor();
  const out = options.out ?? outcome.result?.out;
  if (out === 'txt') return formatTxt(outcome.id, value);
  if (out === 'highstate' && outcome.result) return formatHighstate(outcome.id, value, { ...options, paint });
  return formatNested(new Map([[outcome.id, value]]), { paint, failed: !hasSucceeded(outcome) });
}

export interface Printer {
  add(outcome: Outcome): void;
  end(): void;
}

/** Prints returns as they come. JSON is one document, so it waits for the end, as `--static` does. */
export async function returnPrinter(options: ReturnOptions): Promise<Printer> {
  const yaml = options.out === 'yaml' && (await import('../../salt/output/yaml.ts'));
  const held: Outcome[] = [];
  const print = (outcome: Outcome): void => {
    const value = returnOf(outcome);
    printFormatted(yaml ? yaml.formatYaml(new Map([[outcome.id, value]])) : formatReturn(outcome, value, options));
  };
  return {
    add(outcome) {
      if (options.out === 'quiet' || (options.hideTimeout && outcome.status !== 'returned')) return;
      if (options.static || options.out === 'json') held.push(outcome);
      else print(outcome);
    },
    end() {
      held.sort((a, b) => (a.id < b.id ? -1 : 1));
      if (options.out === 'json') printFormatted(formatJson(new Map(held.map((one) => [one.id, returnOf(one)]))));
      else held.forEach(print);
    },
  };
}
