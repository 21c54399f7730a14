import { readFile } from 'node:fs/promises';
import type { Command } from 'commander';
import { connect, type Output } from '../client.ts';
import { EXIT, UsageError } from '../errors.ts';
import { examples, type MasterOptions, masterCommand } from '../options.ts';
import { show } from '../output.ts';
import { type Cell, printTable } from '../table.ts';
import { note, print, progress, warn } from '../terminal.ts';
import { count } from '../words.ts';

type Page = Output<'read/consul-zombies'>;

export function register(program: Command): void {
  const consul = program.command('consul').description('remove services and nodes from the Consul catalog');

  masterCommand(consul, 'deregister <node> [service]')
    .description('remove a service, given by id or name, and verify that it is gone')
    .option('--all', 'remove the whole node, with its services and checks')
    .option('--token-file <file>', "holds a token with service:write, to ask the node's agent first")
    .addHelpText('after', examples('saltern consul deregister web1 api', 'saltern consul deregister web1 --all'))
    .action(deregister);

  masterCommand(consul, 'zombies')
    .description('list services that the catalog has and their agent no longer does')
    .option('--remove', 'remove them too')
    .action(zombies);
}

async function deregister(
  node: string,
  service: string | undefined,
  options: MasterOptions & { all?: boolean; tokenFile?: string },
): Promise<void> {
  if (options.all ? service !== undefined : !service) {
    throw new UsageError('name one service, or pass --all for the whole node');
  }
  const token = options.tokenFile && (await readFile(options.tokenFile, 'utf8'));
  const result = await (await connect(options)).call('run/consul-deregister', {
    node,
    service,
    all: options.all,
    token,
  });
  await show(options, result, () => {
    if (result.removed.length === 0) print(`The catalog has no ${service ? `service ${service} on` : 'node'} ${node}.`);
    for (const entry of result.removed) {
      print(`Removed ${entry.service ? `${entry.service} from` : 'node'} ${result.node} through the ${entry.by}.`);
    }
  });
  for (const warning of result.warnings) warn(`warning: ${warning}`);
}

async function zombies(options: MasterOptions & { remove?: boolean }): Promise<void> {
  const client = await connect(options);
  const pages: Page[] = [];
  do {
    const after = pages.at(-1)?.next;
    if (after) progress(`Asking the agents after ${after}`);
    pages.push(await client.call(options.remove ? 'run/consul-remove-zombies' : 'read/consul-zombies', { after }));
  } while (pages.at(-1)?.next);

  const found = pages.flatMap((page) => page.zombies);
  const unchecked = pages.flatMap((page) => page.unchecked);
  const lacking = pages[0]?.lacking ?? [];
  await show(options, { zombies: found, unchecked }, () => {
    if (found.length === 0) return print('No zombies found.');
    printTable(
      ['node', 'service', 'name', 'state'],
      found.map((zombie) => [zombie.node, zombie.service, zombie.name, stateOf(zombie)]),
    );
    if (!options.remove) note(`Pass --remove to remove ${count(found.length, 'zombie')}.`);
  });
  for (const { node, reason } of unchecked) warn(`warning: ${node} was not checked: ${reason}`);
  if (lacking.length > 0)
    warn(`warning: Saltern's token lacks ${lacking.join(' and ')} in places, so some may be hidden`);
  if (found.some(({ error }) => error)) process.exitCode = EXIT.failed;
}

function stateOf({ removed, error }: Page['zombies'][number]): Cell {
  if (error) return { text: error, colour: 'red' };
  return removed ? { text: 'removed', colour: 'green' } : 'zombie';
}
