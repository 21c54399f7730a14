import { type Command, Option } from 'commander';
import { type Client, connect } from '../client.ts';
import { FailedError, UsageError } from '../errors.ts';
import { type ChangeOptions, changeKeys } from '../keys/change.ts';
import { showDetails, showIds } from '../keys/listing.ts';
import { ALL_STATES, narrowed, parseOnly, stateNamed } from '../keys/selection.ts';
import { examples, type MasterOptions, masterCommand } from '../options.ts';

type KeyOptions = MasterOptions & ChangeOptions;

/** `argument` is the flag's own, if it takes one. */
type Run = (client: Client, argument: string | undefined, options: KeyOptions) => Promise<void>;

const list: Run = async (client, name = 'all', options) => {
  const state = stateNamed(name);
  if (!state && name !== 'all') {
    throw new UsageError(`there are no '${name}' keys`, 'List accepted, unaccepted, rejected, denied or all.');
  }
  const states = state ? [state] : ALL_STATES;
  const { keys } = await client.call('read/keys', {});
  const listed = narrowed(keys, options.only).filter((key) => states.includes(key.state));
  await showIds(listed, states, options);
};

function details(detail: 'finger' | 'pem'): Run {
  return async (client, match, options) => {
    const reply = await client.call('read/keys', { match });
    const keys = narrowed(reply.keys, options.only);
    const master = match === undefined || match === 'master.pub' ? reply.master : undefined;
    if (match !== undefined && keys.length === 0 && !master) throw new FailedError(`no key matches ${match}`);
    await showDetails(keys, master, detail, options);
  };
}

const accept: Run = (client, match, options) => changeKeys(client, 'accept', match, options);
const reject: Run = (client, match, options) => changeKeys(client, 'reject', match, options);
const remove: Run = (client, match, options) => changeKeys(client, 'delete', match, options);

const ACTIONS: readonly (readonly [flags: string, meaning: string, run: Run])[] = [
  ['-L, --list-all', 'list every key (the default)', list],
  ['-l, --list <state>', 'list the accepted, unaccepted, rejected or denied keys', list],
  ['-a, --accept <id>', 'accept unaccepted keys', accept],
  ['-A, --accept-all', 'accept all of them', accept],
  ['-r, --reject <id>', 'reject unaccepted keys', reject],
  ['-R, --reject-all', 'reject all of them', reject],
  ['-d, --delete <id>', 'delete keys in any state', remove],
  ['-D, --delete-all', 'delete every key', remove],
  ['-f, --finger <id>', "print fingerprints; master.pub is the master's", details('finger')],
  ['-F, --finger-all', 'print every fingerprint', details('finger')],
  ['-p, --print <id>', 'print public keys', details('pem')],
  ['-P, --print-all', 'print every public key', details('pem')],
];

export function register(program: Command): void {
  const command = masterCommand(program, 'key')
    .summary('list, accept, reject and delete minion keys, as salt-key')
    .description('Manage minion keys, as salt-key does. An <id> is an id, a glob, or several parted by commas.');
  const actions = ACTIONS.map(([flags, meaning, run]) => ({ option: new Option(flags, meaning), run }));
  for (const { option } of actions) {
    const others = actions.filter((other) => other.option !== option).map((other) => other.option.attributeName());
    command.addOption(option.conflicts(others).helpGroup('Actions:'));
  }
  command
    .option('-y, --yes', 'do not ask first')
    .option('--only <which>', 'only the keys in this state, or whose fingerprint starts so', parseOnly)
    .option('--include-rejected', 'also accept rejected keys')
    .option('--include-accepted', 'also reject accepted keys')
    .option('--include-all', 'both of these')
    .option('--include-denied', "also take a denied key, in the place of its id's present key")
    .addHelpText(
      'after',
      examples(
        "saltern key -a 'web*'",
        'saltern key -f web1                    # each key that claims this id',
        'saltern key -a web1 --only 3f:a0:1c    # a rebuilt host: take its new key',
        'saltern key -d web1 --only denied      # drop the others, keep the accepted one',
      ),
    )
    .action(async (options: KeyOptions) => {
      const chosen = actions.find(({ option }) => command.getOptionValue(option.attributeName()) !== undefined);
      const argument = chosen?.option.required ? command.getOptionValue(chosen.option.attributeName()) : undefined;
      await (chosen?.run ?? list)(await connect(options), argument, options);
    });
}
