import type { Command } from 'commander';
import { connect, type Output } from '../client.ts';
import { EXIT } from '../errors.ts';
import { examples, type MasterOptions, masterCommand } from '../options.ts';
import { show } from '../output.ts';
import { printTable } from '../table.ts';
import { confirm, note, print } from '../terminal.ts';
import { count, relativeTime, timestamp } from '../words.ts';

function printStatus({ checks, failed, notices }: Output<'read/status'>): void {
  printTable(
    [],
    checks.map(({ name, ok, detail }) => [
      ok ? { text: 'ok', colour: 'green' } : { text: 'FAILED', colour: 'red' },
      name,
      detail,
    ]),
  );
  if (notices.length > 0) {
    print('\nNotices:');
    printTable(
      [],
      notices.map(({ at, text }) => ['', relativeTime(at), text]),
    );
  }
  if (failed.length > 0) {
    print('\nFailed work:');
    for (const { what, error, attempts, at } of failed) {
      print(`  ${what}, ${relativeTime(at)}, after ${count(attempts, 'attempt')}`);
      print(error.replace(/^/gm, '      '));
    }
    note('\nOnce the cause is fixed, run `saltern status retry`.');
  }
}

async function check(options: MasterOptions): Promise<void> {
  const client = await connect(options);
  const status = await client.call('read/status', {});
  const ok = status.checks.every((one) => one.ok) && status.failed.length === 0;
  const data = {
    ok,
    endpoint: client.endpoint,
    checks: status.checks.map((one) => ({ ...one })),
    failed: status.failed.map((work) => ({ ...work, at: timestamp(work.at) })),
    notices: status.notices.map((notice) => ({ ...notice, at: timestamp(notice.at) })),
  };
  await show(options, data, () => printStatus(status));
  if (!ok) process.exitCode = EXIT.failed;
}

function settle(drop: boolean) {
  return async (options: MasterOptions & { yes?: boolean }): Promise<void> => {
    const client = await connect(options);
    if (drop)
      await confirm('Failed reactions, retirements and Consul removals will be given up for good. Proceed?', options);
    const reply = await client.call('push/retry', { drop }, { repeatable: true });
    await show(options, reply, () => print(`${drop ? 'Dropped' : 'Retrying'} ${count(reply.count, 'failed task')}.`));
  };
}

export function register(program: Command): void {
  const status = program
    .command('status')
    .summary("check the master's health; retry failed work")
    .description('Check each thing that the master depends on, and show its backlog and failed work.')
    .addHelpText('after', examples('saltern status', 'saltern status retry'));
  masterCommand(status, 'check', { isDefault: true })
    .description('exit 1 if anything is amiss (the default)')
    .action(check);
  masterCommand(status, 'retry').description('replay the work that failed').action(settle(false));
  masterCommand(status, 'drop')
    .description('give up the reactions, retirements and Consul removals that failed')
    .option('-y, --yes', 'do not ask first')
    .action(settle(true));
}
