/** Options that several commands share. */
import { type Command, InvalidArgumentError, Option } from 'commander';
import { parseDuration } from '../master/config/duration.ts';
import { messageOf } from './errors.ts';

export interface ConnectionOptions {
  readonly endpoint?: string;
  readonly stack?: string;
  readonly state?: string;
}

export function withConnection(command: Command): Command {
  const options = [
    new Option('--endpoint <url>', 'the API of a master on AWS (env: SALTERN_ENDPOINT)').conflicts('stack'),
    new Option('--stack <name>', 'its CloudFormation stack (env: SALTERN_STACK)').conflicts('state'),
    new Option('--state <dir>', 'the state of a local stack (env: SALTERN_STATE, default: .saltern)'),
  ];
  for (const option of options) command.addOption(option.helpGroup('Finding the master:'));
  return command;
}

export type Format = 'json' | 'yaml' | 'nested' | 'highstate' | 'txt' | 'quiet';

export interface OutputOptions {
  /** Unset, a command prints what suits people best. */
  readonly out?: Format;
}

export function withOutput(command: Command, more: readonly Format[] = []): Command {
  const formats = ['json', 'yaml', 'nested', ...more];
  return command
    .addOption(new Option('--out <format>', 'how to print the result').choices(formats))
    .addOption(new Option('--output <format>').choices(formats).hideHelp())
    .on('option:output', (format) => command.setOptionValueWithSource('out', format, 'cli'))
    .option('--no-color', 'no colour, even on a terminal (env: NO_COLOR)')
    .on('option:no-color', () => {
      process.env.FORCE_COLOR = '0';
    })
    .option('--force-color', 'colour, even in a pipe (env: FORCE_COLOR)')
    .on('option:force-color', () => {
      process.env.FORCE_COLOR = '1';
    });
}

export type MasterOptions = ConnectionOptions & OutputOptions;

/** Adds a command that calls the master and prints data. */
export function masterCommand(parent: Command, usage: string, settings?: { isDefault: boolean }): Command {
  return withOutput(withConnection(parent.command(usage, settings)));
}

/** The text for `addHelpText('after', ...)`. */
export function examples(...lines: string[]): string {
  return `\nExamples:\n${lines.map((line) => `  ${line}`).join('\n')}`;
}

/** Parses a time option into milliseconds. */
export function duration(text: string): number {
  try {
    return parseDuration(text);
  } catch (error) {
    throw new InvalidArgumentError(messageOf(error));
  }
}

/** Makes the parser of a whole-number option. */
export function wholeNumber(least = 0, most = Number.MAX_SAFE_INTEGER): (text: string) => number {
  const range = most === Number.MAX_SAFE_INTEGER ? `, ${least} or more` : ` from ${least} to ${most}`;
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Give a whole number${range}.`);
  };
}
