import { Command, CommanderError } from 'commander';
import packageJson from '../../package.json' with { type: 'json' };
import { SourceError } from '../salt/source-error.ts';
import { CliError, EXIT, messageOf } from './errors.ts';
import { withConnection, withOutput } from './options.ts';
import { note, warn } from './terminal.ts';

type Load = () => Promise<{ register(program: Command): void }>;

/** Under their headings in the help. Only the command that is called gets loaded. */
const COMMANDS: Record<string, Record<string, Load>> = {
  'Run jobs:': {
    exec: () => import('./commands/exec.ts'),
    jobs: () => import('./commands/jobs.ts'),
    events: () => import('./commands/events.ts'),
  },
  'Manage minions:': {
    key: () => import('./commands/key.ts'),
    minions: () => import('./commands/minions.ts'),
    rotate: () => import('./commands/rotate.ts'),
    reap: () => import('./commands/reap.ts'),
    consul: () => import('./commands/consul.ts'),
  },
  'Configure the master:': {
    check: () => import('./commands/check.ts'),
    push: () => import('./commands/push.ts'),
    releases: () => import('./commands/releases.ts'),
    pillar: () => import('./commands/pillar.ts'),
    import: () => import('./commands/import.ts'),
    export: () => import('./commands/export.ts'),
  },
  'Connect minions:': {
    token: () => import('./commands/token.ts'),
    relay: () => import('./commands/relay.ts'),
    connector: () => import('./commands/connector.ts'),
  },
  'Run the master:': {
    local: () => import('./commands/local.ts'),
    status: () => import('./commands/status.ts'),
  },
};

const FOOTER = `
The master is --endpoint or SALTERN_ENDPOINT, --stack or SALTERN_STACK, or else
the local stack in --state or SALTERN_STATE (default .saltern).

Exit status: 0 all well, 1 a minion or a check failed, 2 a wrong call or no master.`;

async function buildProgram(args: readonly string[]): Promise<Command> {
  const program = new Command('saltern')
    .description('A Salt master with no server')
    .version(packageJson.version)
    .enablePositionalOptions()
    .exitOverride()
    .showHelpAfterError('Add --help to see what it takes.')
    .addHelpText('after', FOOTER)
    .hook('preAction', passOptionsDown);
  for (const option of withOutput(withConnection(program)).options) option.hideHelp(option.name() !== 'version');

  const called = args[0] ?? '';
  const known = Object.values(COMMANDS).some((group) => Object.hasOwn(group, called));
  for (const [heading, group] of Object.entries(COMMANDS)) {
    program.commandsGroup(heading);
    for (const [name, load] of Object.entries(group)) {
      if (!known || name === called) (await load()).register(program);
    }
  }
  // Set last, so that no command inherits it.
  return program.configureHelp({ subcommandTerm: (command) => command.name() });
}

/** So that `saltern --state DIR exec ...` works too, as a shell alias would have it. */
function passOptionsDown(program: Command, called: Command): void {
  for (const [name, value] of Object.entries(program.opts())) {
    if (program.getOptionValueSource(name) !== 'cli' || called.getOptionValueSource(name) === 'cli') continue;
    called.setOptionValueWithSource(name, value, 'cli');
  }
}

function report(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.ok : EXIT.wrongCall;
  warn(`error: ${messageOf(error)}`);
  if (error instanceof CliError) {
    if (error.hint) note(error.hint);
    return error.exitStatus;
  }
  if (error instanceof SourceError) return EXIT.failed;
  // A missing file or a port in use explains itself. Anything else is a bug, and its stack belongs in the report.
  if (error instanceof Error && !('syscall' in error)) note(error.stack ?? '');
  return EXIT.wrongCall;
}

/** Runs one command. A command that has printed its failures sets `process.exitCode`; any other failure is thrown. */
export async function main(args: readonly string[] = process.argv.slice(2)): Promise<void> {
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    // The reader has seen enough, as in `saltern events | head`.
    process.exit(error.code === 'EPIPE' ? process.exitCode : report(error));
  });
  try {
    await (await buildProgram(args)).parseAsync(args, { from: 'user' });
  } catch (error) {
    process.exitCode = report(error);
  }
}
