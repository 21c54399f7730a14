import type { Command } from 'commander';
import { connect } from '../client.ts';
import { examples, type MasterOptions, masterCommand } from '../options.ts';
import { show } from '../output.ts';
import { verdictCell, warnOfPause } from '../reaping.ts';
import { printTable } from '../table.ts';
import { note } from '../terminal.ts';
import { timestamp } from '../words.ts';

async function reap(options: MasterOptions & { dryRun?: boolean; confirm?: boolean }): Promise<void> {
  const { dryRun = false, confirm } = options;
  const client = await connect(options);
  const { minions, paused } = await client.call('keys/reap', { dryRun, confirm }, { repeatable: dryRun });
  const pause = paused ? { ...paused, since: timestamp(paused.since) } : null;
  await show(options, { minions, paused: pause }, () => {
    printTable(
      ['minion', 'action', 'why'],
      minions.map(({ id, action, reason }) => [id, verdictCell(action), reason]),
    );
    const [kept, probed, removed] = ['keep', 'probe', 'remove'].map(
      (wanted) => minions.filter(({ action }) => action === wanted).length,
    );
    note(
      dryRun
        ? `A pass would keep ${kept}, probe ${probed} and remove ${removed}. Nothing was done.`
        : `Kept ${kept}, probed ${probed} and removed ${removed}.`,
    );
  });
  warnOfPause(paused);
}

export function register(program: Command): void {
  masterCommand(program, 'reap')
    .summary('run one reaper pass now')
    .description('Run one reaper pass now, by the same rules as the schedule, and print its reason for each minion.')
    .option('--dry-run', 'only show what it would do')
    .option('--confirm', 'end a pause: the silent minions really are gone')
    .addHelpText(
      'after',
      examples('saltern reap --dry-run', 'saltern reap --confirm --dry-run', 'saltern reap --confirm'),
    )
    .action(reap);
}
