import type { Command } from 'commander';
import { connect } from '../client.ts';
import { EXIT } from '../errors.ts';
import type { ImportOptions } from '../estate/import.ts';
import { withMap } from '../estate/options.ts';
import { examples, type MasterOptions, masterCommand } from '../options.ts';
import { show } from '../output.ts';
import { print, warn } from '../terminal.ts';
import { count, someOf } from '../words.ts';

export function register(program: Command): void {
  withMap(masterCommand(program, 'import <dir>'))
    .description("adopt a stock master's key pair, minion keys, cached grains and mine")
    .option('--cache <dir>', "the old master's cachedir, where it is not found from DIR")
    .option('--replace-master-key', 'change the master key even though minions have pinned the present one')
    .addHelpText('after', examples('saltern import /etc/salt', 'saltern import backup/pki/master --cache backup/cache'))
    .action(async (dir: string, options: MasterOptions & ImportOptions) => {
      const client = await connect(options);
      const { describeKeys, importMaster } = await import('../estate/import.ts');
      const imported = await importMaster(client, dir, options);
      await show(options, imported, () => {
        print(`master key ${imported.fingerprint}, from ${imported.pki}`);
        print(describeKeys(imported.keys));
        const { grains, mine, cache } = imported;
        if (cache) print(`grains of ${count(grains, 'minion')} and the mine of ${mine}, from ${cache}`);
      });
      if (imported.conflicts.length === 0) return;
      warn(
        `Saltern has already accepted or rejected a key for these, and keeps to that: ${someOf(imported.conflicts)}`,
      );
      process.exitCode = EXIT.failed;
    });
}
