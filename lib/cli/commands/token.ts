import type { Command } from 'commander';
import { connect } from '../client.ts';
import { duration, examples, type MasterOptions, masterCommand, wholeNumber } from '../options.ts';
import { show } from '../output.ts';
import { printTable } from '../table.ts';
import { note, print } from '../terminal.ts';
import { count, relativeTime, timestamp } from '../words.ts';

interface CreateOptions extends MasterOptions {
  readonly relay?: boolean;
  readonly uses?: number;
  readonly expires?: number;
  readonly maxLinks?: number;
  readonly maxPending?: number;
}

async function create(name: string, options: CreateOptions): Promise<void> {
  const { uses, expires: expiresInMs, maxLinks, maxPending } = options;
  const kind = options.relay ? 'relay' : 'connector';
  const client = await connect(options);
  const { token } = await client.call('keys/token-create', { name, kind, uses, expiresInMs, maxLinks, maxPending });
  await show(options, { name, kind, token }, () => {
    print(token);
    const use = `--endpoint ${client.endpoint} --token-file FILE`;
    const next = options.relay ? `relay ${use}` : `connector install ${use} --config-dir /etc/salt`;
    note(`The token is shown only once. Put it in a file on the host, and run there:\n  saltern ${next}`);
  });
}

async function list(options: MasterOptions): Promise<void> {
  const { tokens } = await (await connect(options)).call('read/tokens', {});
  const data = tokens.map((token) => ({
    ...token,
    createdAt: timestamp(token.createdAt),
    validUntil: timestamp(token.validUntil),
  }));
  await show(options, data, () => {
    if (tokens.length === 0) return note('There are no tokens. Make one with `saltern token create NAME`.');
    printTable(
      ['name', 'for', 'state', 'links', 'uses left', 'expires', 'created', 'by'],
      tokens.map((token) => [
        token.name,
        token.kind,
        { text: token.state, colour: token.state === 'active' ? 'green' : 'yellow' },
        token.links,
        token.usesLeft ?? 'any',
        token.validUntil === undefined ? 'never' : relativeTime(token.validUntil),
        relativeTime(token.createdAt),
        token.createdBy,
      ]),
    );
  });
}

async function revoke(name: string, options: MasterOptions & { links?: boolean }): Promise<void> {
  const client = await connect(options);
  const { cut } = await client.call('keys/token-revoke', { name, links: options.links }, { repeatable: true });
  await show(options, { name, cut }, () =>
    print(
      options.links
        ? `Revoked ${name}, and cut ${count(cut, 'link')}.`
        : `Revoked ${name}. The links that it enrolled keep working; --links cuts them too.`,
    ),
  );
}

export function register(program: Command): void {
  const token = program
    .command('token')
    .summary('create, list and revoke enrolment tokens')
    .description('A token lets a connector or a relay reach the master. It identifies no minion, and accepts no key.')
    .addHelpText(
      'after',
      examples(
        'saltern token create web --expires 7d > web.token',
        'saltern token create site-a --relay --uses 1 > site-a.token',
        'saltern token revoke web --links',
      ),
    );
  masterCommand(token, 'create <name>')
    .description('make a token, and print it once')
    .option('--relay', 'for relays, not connectors')
    .option('--uses <n>', 'how many links may ever enrol with it', wholeNumber(1))
    .option('--expires <time>', 'how long links may enrol with it, such as 7d', duration)
    .option('--max-links <n>', 'how many links it may have at once', wholeNumber(1))
    .option('--max-pending <n>', 'how many unaccepted keys its links may bring', wholeNumber())
    .action(create);
  masterCommand(token, 'list', { isDefault: true }).description('list the tokens').action(list);
  masterCommand(token, 'revoke <name>')
    .description('stop enrolment with a token')
    .option('--links', 'also cut the links that it enrolled')
    .action(revoke);
}
