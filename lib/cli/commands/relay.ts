import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { type Command, Option } from 'commander';
import type { Transport } from '../../link/relay/framing.ts';
import { endpointOf, explained, type LinkOptions, readToken, withLinkOptions } from '../link.ts';
import { examples, wholeNumber } from '../options.ts';
import { note, print, printFormatted } from '../terminal.ts';

interface Options extends LinkOptions {
  readonly host: string;
  readonly retPort: number;
  readonly publishPort: number;
  readonly healthPort?: number;
  readonly transport?: Transport;
  readonly name?: string;
  readonly stateDir?: string;
  readonly systemdUnit?: boolean;
}

export function register(program: Command): void {
  const port = wholeNumber(0, 65535);
  withLinkOptions(program.command('relay'))
    .description("serve a site's minions on Salt's ports")
    .option('--host <address>', 'the address to listen on; :: takes IPv6 too', '0.0.0.0')
    .option('--ret-port <port>', 'the request port', port, 4506)
    .option('--publish-port <port>', 'the publish port', port, 4505)
    .option('--health-port <port>', 'answer HTTP here: 200 while the master can be reached, else 503', port)
    .addOption(new Option('--transport <name>', 'serve only this transport').choices(['zeromq', 'tcp']))
    .option('--name <name>', 'what the master calls this relay (default: the host name)')
    .option('--state-dir <dir>', "keeps the relay's secret (default: ~/.local/state/saltern/relay-RET_PORT)")
    .addOption(new Option('--systemd-unit', 'print a unit that runs this relay, and exit').conflicts('stateDir'))
    .addHelpText(
      'after',
      examples(
        'saltern token create site-a --relay > token',
        'saltern relay --endpoint https://salt.example.com --token-file token',
      ),
    )
    .action(explained((options: Options) => (options.systemdUnit ? printUnit(options) : run(options))));
}

async function run(options: Options): Promise<void> {
  const { startRelay } = await import('../../link/relay/index.ts');
  const stateHome = process.env.XDG_STATE_HOME || join(homedir(), '.local/state');
  const relay = await startRelay({
    ...options,
    endpoint: await endpointOf(options),
    token: await readToken(options.tokenFile),
    stateDir: options.stateDir ?? join(stateHome, 'saltern', `relay-${options.retPort}`),
    log: note,
  });
  const stopped = new Promise((stop) => process.once('SIGINT', stop).once('SIGTERM', stop));
  const health = relay.healthPort === undefined ? '' : ` health-port=${relay.healthPort}`;
  print(`ready link=${relay.link} ret-port=${relay.retPort} publish-port=${relay.publishPort}${health}`);
  await stopped;
  await relay.close();
}

async function printUnit(options: Options): Promise<void> {
  const { systemdUnit } = await import('../../link/relay/unit.ts');
  await readToken(options.tokenFile);
  const flags = {
    endpoint: await endpointOf(options),
    host: options.host,
    'ret-port': options.retPort,
    'publish-port': options.publishPort,
    'health-port': options.healthPort,
    transport: options.transport,
    name: options.name,
  };
  const words = Object.entries(flags).flatMap(([flag, value]) =>
    value === undefined ? [] : [`--${flag}`, `${value}`],
  );
  const command = [process.execPath, process.argv[1] as string, 'relay', ...words];
  printFormatted(systemdUnit({ command, tokenFile: resolve(options.tokenFile) }).trimEnd());
}
