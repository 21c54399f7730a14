import type { Command } from 'commander';
import { connect } from '../client.ts';
import { withMap } from '../estate/options.ts';
import type { PushOptions } from '../estate/push.ts';
import { examples, type MasterOptions, masterCommand } from '../options.ts';
import { show } from '../output.ts';
import { print } from '../terminal.ts';

export function register(program: Command): void {
  withMap(masterCommand(program, 'push <dir>'))
    .description('check a master config with its states and pillar, and put them in force')
    .option('-m, --message <text>', 'a remark for `saltern releases`')
    .option('--repair', 'also upload again what has gone missing from the bucket')
    .addHelpText(
      'after',
      examples('saltern push /etc/salt', 'saltern push . --map /srv/salt=states --map /srv/pillar=pillar'),
    )
    .action(async (dir: string, options: MasterOptions & PushOptions) => {
      const client = await connect(options);
      const { describePush, pushEstate } = await import('../estate/push.ts');
      const pushed = await pushEstate(client, dir, options);
      const { release, changed, uploadedBytes } = pushed;
      await show(options, { release, changed, uploadedBytes }, () => print(describePush(pushed)));
    });
}
