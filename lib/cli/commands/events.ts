import type { Command } from 'commander';
import { formatDuration, HOUR } from '../../master/time.ts';
import { formatJson } from '../../salt/output/json.ts';
import { printableLine } from '../../salt/output/text.ts';
import type { Loose } from '../../salt/value.ts';
import { unpack } from '../../salt/wire/msgpack.ts';
import { connect } from '../client.ts';
import { UsageError } from '../errors.ts';
import { followEvents, type LoggedEvent, readEvents } from '../events/log.ts';
import { duration, examples, type MasterOptions, masterCommand } from '../options.ts';
import { show } from '../output.ts';
import { patientReader } from '../patience.ts';
import { note, paintFor, printFormatted } from '../terminal.ts';
import { shortened, timestamp } from '../words.ts';

function dataOf({ tag, data }: LoggedEvent): Loose {
  return { tag, data: unpack(data) };
}

/** A highstate's return would fill the screen, so on a terminal an event takes a few lines at most. */
function printEvent({ at, tag, data }: LoggedEvent): void {
  const json = formatJson(unpack(data), 0);
  const shown = process.stdout.isTTY ? shortened(json, 300) : json;
  printFormatted(`${timestamp(at)}  ${paintFor()('cyan', printableLine(tag))}  ${shown}`);
}

async function list(glob: string, options: MasterOptions & { since?: number; follow?: boolean }): Promise<void> {
  if (options.follow && options.out && options.out !== 'json') throw new UsageError('--follow takes only --out json');
  const client = await connect(options);
  if (options.follow) {
    const take = options.out ? (event: LoggedEvent) => printFormatted(formatJson(dataOf(event), 0)) : printEvent;
    // From the start of this process, so that what is sent right after it is not missed.
    const sinceMs = (options.since ?? 0) + performance.now();
    await followEvents(patientReader(client, options), { glob, sinceMs }, take);
  }
  const sinceMs = options.since ?? HOUR;
  const events: LoggedEvent[] = [];
  await readEvents(
    (read) => read(client),
    { glob, sinceMs },
    (event) => events.push(event),
  );
  await show(options, events.map(dataOf), () => {
    events.forEach(printEvent);
    if (events.length === 0)
      note(`No events match ${glob} in the last ${formatDuration(sinceMs)}; --since looks further back.`);
  });
}

export function register(program: Command): void {
  const help = examples(
    "saltern events 'salt/key' --since 1d",
    "saltern events 'salt/minion/*/start' --follow --out json",
    'saltern events send deploy/web version=3',
    'saltern events send salt/minion/web1/start id=web1 --dry-run',
  );
  const events = program
    .command('events')
    .summary('read the event log, or send an event')
    .description('Read the event log, or send an event. `saltern events list --help` has the options for reading.')
    .addHelpText('afterAll', help);
  masterCommand(events, 'list', { isDefault: true })
    .description('print the events, oldest first (the default)')
    .argument('[glob]', 'only these tags', '*')
    .option('--since <time>', 'how far back to start (default: 1h, or now with --follow)', duration)
    .option('-f, --follow', 'keep printing new events; JSON is then one event a line')
    .action(list);
  masterCommand(events, 'send <tag> [data...]')
    .description('fire an event; its data is name=value pairs, or a YAML mapping')
    .option('--dry-run', 'show what the reactor would do, and do nothing')
    .action(async (tag, data, options) => (await import('../events/send.ts')).sendEvent(tag, data, options));
}
