import type { Command } from 'commander';
import { connect } from '../client.ts';
import { examples, type MasterOptions, masterCommand } from '../options.ts';
import { show } from '../output.ts';
import { print } from '../terminal.ts';
import { someOf } from '../words.ts';

export function register(program: Command): void {
  masterCommand(program, 'export <dir>')
    .description("write the master's key pair and the minion keys as a stock master's pki_dir")
    .addHelpText('after', examples('saltern export /etc/salt/pki/master'))
    .action(async (dir: string, options: MasterOptions) => {
      const client = await connect(options);
      const [{ exportMaster }, { describeKeys }] = await Promise.all([
        import('../estate/export.ts'),
        import('../estate/import.ts'),
      ]);
      const exported = await exportMaster(client, dir);
      await show(options, exported, () => {
        print(`wrote ${exported.dir}: the master's private key, ${describeKeys(exported.keys)}`);
        if (exported.superseded.length > 0) print(`moved out of the way: ${someOf(exported.superseded)}`);
      });
    });
}
