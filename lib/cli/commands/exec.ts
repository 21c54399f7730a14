import { randomUUID } from 'node:crypto';
import { type Command, InvalidArgumentError, Option } from 'commander';
import type { Value } from '../../salt/value.ts';
import { pack } from '../../salt/wire/msgpack.ts';
import { type Client, connect, type Input, type Output } from '../client.ts';
import { EXIT, UsageError } from '../errors.ts';
import { returnsCommand } from '../jobs/printer.ts';
import { type WatchOptions, watchJob } from '../jobs/watch.ts';
import { type ConnectionOptions, duration, examples, wholeNumber } from '../options.ts';
import { show } from '../output.ts';
import { patientReader } from '../patience.ts';
import { type Target, type TargetOptions, targetOf, withTarget } from '../target.ts';
import { note, print, warn } from '../terminal.ts';
import { someOf } from '../words.ts';

const DEFAULT_TIMEOUT_MS = 5000;

interface ExecOptions extends ConnectionOptions, TargetOptions, WatchOptions {
  readonly timeout?: number;
  readonly batchSize?: number | string;
  readonly batch?: number | string;
  readonly maxErrors?: number;
  readonly deadline?: number;
  readonly retry?: number;
  readonly waitOnline?: number;
  readonly async?: boolean;
  readonly previewTarget?: boolean;
  readonly verbose?: boolean;
  readonly showJid?: boolean;
  /** Commander's name for `--no-parse`, which is `true` when that is not given. */
  readonly parse: string | true;
}

function batchSize(text: string): number | string {
  if (/^[1-9]\d*$/.test(text)) return Number(text);
  if (/^\d*\.?\d+%$/.test(text)) return text;
  throw new InvalidArgumentError('Give a number of minions, or a share such as 10%.');
}

async function argumentsOf(words: string[], { parse }: ExecOptions): Promise<Value[]> {
  // The YAML parser is slow to load, and many calls have no arguments.
  if (words.length === 0) return [];
  const { parseArguments } = await import('../../salt/command-line.ts');
  return parseArguments(words, parse === true ? [] : parse.split(','));
}

function warnOfUnknown(ids: readonly string[]): void {
  if (ids.length === 0) return;
  warn(`No accepted key: ${someOf(ids)}`);
  process.exitCode = EXIT.failed;
}

async function preview(client: Client, target: Target, options: ExecOptions): Promise<void> {
  const { minions, missing } = await client.call('read/targets', { target });
  await show(options, minions);
  if (minions.length === 0) note('No minions matched the target.');
  warnOfUnknown(missing);
}

async function publish(client: Client, job: Input<'run/publish'>): Promise<Output<'run/publish'>> {
  const interrupt = (): void => {
    note('The job may have been sent. Look at `saltern jobs` before you repeat it.');
    process.exit(EXIT.interrupted);
  };
  process.once('SIGINT', interrupt);
  try {
    return await client.call('run/publish', job, { repeatable: true });
  } finally {
    process.off('SIGINT', interrupt);
  }
}

async function exec(expression: string, fun: string | undefined, words: string[], options: ExecOptions): Promise<void> {
  const target = targetOf(expression, options);
  if (options.previewTarget) return preview(await connect(options), target, options);
  if (fun === undefined)
    throw new UsageError('name a target and a function', "For example: saltern exec '*' test.ping");

  const [client, arg] = await Promise.all([connect(options), argumentsOf(words, options)]);
  const { deadline: deadlineMs, retry: retries, waitOnline: waitOnlineMs, maxErrors } = options;
  const batch = options.batchSize ?? options.batch;
  const job = { target, fun, arg: pack(arg), deadlineMs, retries, waitOnlineMs, batch, maxErrors, once: randomUUID() };
  const { jid, minions, missing } = await publish(client, job);
  if (jid === undefined) {
    await show(options, options.async ? { jid: null, minions } : {}, () => {});
    throw new UsageError(
      `No minions matched the target ${expression}, so no job was sent`,
      'Quote a glob, so that the shell leaves it alone. `saltern key` lists the minions.',
    );
  }
  if (options.async) {
    await show(options, { jid, minions }, () => print(`Executed command with job ID: ${jid}`));
    return warnOfUnknown(missing);
  }
  if (options.verbose || options.showJid) note(`jid: ${jid}`);
  // Whoever sets a deadline or asks for retries wants to hear how they end.
  const timeoutMs = options.timeout ?? (deadlineMs || retries ? undefined : DEFAULT_TIMEOUT_MS);
  await watchJob(patientReader(client, options), { jid, minions, timeoutMs, rolling: !!batch }, options, missing);
}

export function register(program: Command): void {
  withTarget(returnsCommand(program, 'exec <target> [function] [arguments...]'))
    .usage('[options] <target> <function> [arguments...]')
    .showHelpAfterError('Add --help to see what it takes. Quote a shell command, or put -- before it.')
    .summary('run a function on minions, as salt')
    .description(
      'Run a function on minions and print their returns, as salt does. Arguments are YAML, and name=value is a ' +
        'keyword; put -- before one that starts with a dash. Ctrl-C leaves the job running.',
    )
    .option('-t, --timeout <time>', 'wait this long for a minion that does not answer (default: 5s)', duration)
    .option('--async', 'print the jid, and do not wait')
    .option('--preview-target', 'list the minions that match, and run nothing')
    .option('-s, --static', 'print all returns at the end, by id')
    .option('--hide-timeout', 'leave out the minions that did not return')
    .option('--summary', 'count the outcomes at the end')
    .option('-v, --verbose', 'print the jid first')
    .addOption(new Option('--show-jid').hideHelp())
    .option('--no-parse <names>', 'pass these keywords, parted by commas, as text')
    .optionsGroup('Kept by the master, with or without this terminal:')
    .option('-b, --batch-size <size>', 'run on this many at a time: 10, or 25%', batchSize)
    .addOption(new Option('--batch <size>').argParser(batchSize).hideHelp())
    .option('--max-errors <n>', 'with -b, skip the rest once more than this many have failed', wholeNumber())
    .option('--deadline <time>', 'kill the job on a minion that has run it this long', duration)
    .option('--retry <n>', 'try again this often where it failed, with growing pauses', wholeNumber())
    .option('--wait-online <time>', 'keep the job this long for a minion that is away', duration)
    .addHelpText(
      'after',
      examples(
        "saltern exec '*' test.ping",
        "saltern exec -G os:Debian cmd.run 'uptime' --out txt",
        "saltern exec 'web*' state.apply nginx test=True --state-output changes",
        "saltern exec 'web*' state.apply -b 10% --max-errors 0 --deadline 15m",
        'saltern exec laptop7 pkg.upgrade --wait-online 2d --async',
      ),
    )
    .action(exec);
}
