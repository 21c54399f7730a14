import type { Command } from 'commander';

export interface MapOptions {
  readonly map?: readonly string[];
}

export function withMap(command: Command): Command {
  return command.option(
    '--map <from=to>',
    'read a path of the config, such as /srv/pillar, from another place (repeatable)',
    (pair, earlier: string[] = []) => [...earlier, pair],
  );
}
