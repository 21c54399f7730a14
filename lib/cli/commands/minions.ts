import type { Command } from 'commander';
import { connect, type Output } from '../client.ts';
import { FailedError } from '../errors.ts';
import { examples, type MasterOptions, masterCommand } from '../options.ts';
import { show } from '../output.ts';
import { verdictCell, warnOfPause } from '../reaping.ts';
import { printTable } from '../table.ts';
import { note, print } from '../terminal.ts';
import { relativeTime, someOf, timestamp } from '../words.ts';

type Minion = Output<'read/minions'>['minions'][number];

function dataOf({ since, seenAt, nextRotationAt, held, ...minion }: Minion) {
  return {
    ...minion,
    since: timestamp(since),
    seenAt: timestamp(seenAt),
    nextRotationAt: timestamp(nextRotationAt),
    held: held && { by: held.by, at: timestamp(held.at) },
  };
}

async function list(match: string | undefined, options: MasterOptions): Promise<void> {
  const client = await connect(options);
  let page = await client.call('read/minions', { match });
  const minions = [...page.minions];
  while (page.next !== undefined) {
    page = await client.call('read/minions', { match, after: page.next });
    minions.push(...page.minions);
  }
  const { now, paused } = page;
  await show(options, minions.map(dataOf), () => {
    if (minions.length === 0) return match ? undefined : note('No minion is accepted yet. See `saltern key`.');
    printTable(
      ['minion', 'last proof', 'link', 'version', 'rotation', 'reaper', 'why'],
      minions.map(({ id, state, seenAt, link, version, nextRotationAt, reaping }) => [
        id,
        seenAt === undefined ? 'never' : relativeTime(seenAt, now),
        link && `${link.kind} ${link.name}`,
        version,
        nextRotationAt && (nextRotationAt <= now ? 'due' : relativeTime(nextRotationAt, now)),
        state === 'reaped' ? { text: 'reaped', colour: 'red' } : verdictCell(reaping.action),
        reaping.reason,
      ]),
    );
  });
  warnOfPause(paused);
  if (match && minions.length === 0) throw new FailedError(`no accepted minion matches ${match}`);
}

function setHold(held: boolean) {
  return async (match: string, options: MasterOptions): Promise<void> => {
    const { minions } = await (await connect(options)).call('keys/hold', { match, held }, { repeatable: true });
    await show(options, { minions }, () =>
      print(`${held ? 'Held back from' : 'Released to'} the reaper: ${someOf(minions)}`),
    );
  };
}

export function register(program: Command): void {
  const minions = program
    .command('minions')
    .summary('show when each minion last proved life; hold and release')
    .description('Show each minion, and why it would or would not be reaped. An <id> may be a glob.')
    .addHelpText('after', examples('saltern minions', "saltern minions 'web*'", "saltern minions hold 'laptop-*'"));
  masterCommand(minions, 'list [id]', { isDefault: true }).description('list the minions (the default)').action(list);
  masterCommand(minions, 'hold <id>')
    .description('never reap these, however long they are silent')
    .action(setHold(true));
  masterCommand(minions, 'release <id>').description('end a hold').action(setHold(false));
}
