import { type Command, Option } from 'commander';
import { withMap } from '../estate/options.ts';
import type { LocalOptions } from '../local/run.ts';
import { duration, examples, wholeNumber } from '../options.ts';

export function register(program: Command): void {
  const port = wholeNumber(0, 65535);
  withMap(program.command('local'))
    .description('run the whole master and a relay on this machine, on loopback')
    .option('--config <dir>', 'the master config to push first')
    .addOption(new Option('--no-push', 'serve what the state directory holds').conflicts(['config', 'watch', 'map']))
    .option('--state <dir>', 'keeps keys, jobs and logs (env: SALTERN_STATE, default: .saltern)')
    .option('--watch', 'push again whenever a file changes')
    .option('--import <dir>', "on the first start, adopt a stock master's keys as import does")
    .option('--ret-port <port>', "the relay's request port", port, 4506)
    .option('--publish-port <port>', "the relay's publish port", port, 4505)
    .option('--api-port <port>', "the API's port (default: that of the last run)", port)
    .addOption(new Option('--transport <name>', 'serve only this transport').choices(['zeromq', 'tcp']))
    .option('--tick <time>', 'how often schedules run (default: 1m, or saltern.reaping.every if less)', duration)
    .option('--deliver-twice', 'deliver every queue message twice, as SQS may')
    .addHelpText('after', examples('saltern local --config examples --watch'))
    .action(async (options: LocalOptions) => {
      const { runLocal } = await import('../local/run.ts');
      await runLocal(options);
    });
}
