import type { Command } from 'commander';
import { connect } from '../client.ts';
import { type MasterOptions, masterCommand, wholeNumber } from '../options.ts';
import { show } from '../output.ts';
import { printTable } from '../table.ts';
import { note, print } from '../terminal.ts';
import { someOf, timestamp } from '../words.ts';

export function register(program: Command): void {
  const releases = program.command('releases').description('list who pushed what and when, or go back');
  masterCommand(releases, 'list', { isDefault: true })
    .description('list pushes and rollbacks, the newest first')
    .option('-n, --limit <n>', 'how many', wholeNumber(1, 500), 20)
    .action(list);
  masterCommand(releases, 'rollback [id]')
    .description('put an earlier release back in force; with no id, the one before this')
    .action(rollBack);
}

async function list(options: MasterOptions & { limit: number }): Promise<void> {
  const entries = await (await connect(options)).call('read/releases', { limit: options.limit });
  const dated = entries.map((entry) => ({ ...entry, at: timestamp(entry.at) }));
  await show(options, dated, () => {
    if (dated.length === 0) return note('Nothing has been pushed yet.');
    const rows = dated.map(({ id, current, at, action, by, message, commits }) => [
      id,
      current ? ({ text: 'in force', colour: 'green' } as const) : undefined,
      at,
      action,
      by,
      message ??
        (someOf(
          commits.map(({ ref, commit }) => `${ref}@${commit.slice(0, 8)}`),
          3,
        ) ||
          undefined),
    ]);
    printTable(['release', 'state', 'when', 'action', 'by', 'about'], rows);
  });
}

async function rollBack(id: string | undefined, options: MasterOptions): Promise<void> {
  const { release, changed } = await (await connect(options)).call('push/rollback', { id });
  await show(options, { release, changed }, () =>
    print(`release ${release} is in force ${changed ? 'again' : 'already'}`),
  );
}
