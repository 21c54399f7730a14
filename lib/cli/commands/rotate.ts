import type { Command } from 'commander';
import { connect } from '../client.ts';
import { FailedError } from '../errors.ts';
import { examples, type MasterOptions, masterCommand } from '../options.ts';
import { show } from '../output.ts';
import { type TargetOptions, targetOf, withTarget } from '../target.ts';
import { print } from '../terminal.ts';
import { count } from '../words.ts';

async function rotate(expression: string | undefined, options: MasterOptions & TargetOptions): Promise<void> {
  const target = expression === undefined ? undefined : targetOf(expression, options);
  const { minions, links } = await (await connect(options)).call('keys/rotate', { target }, { repeatable: true });
  if (target && minions.length === 0) throw new FailedError(`no minions matched ${expression}, so nothing was rotated`);
  await show(options, { minions, links }, () =>
    print(`Rotated the keys of ${count(minions.length, 'minion')} on ${count(links, 'link')}.`),
  );
}

export function register(program: Command): void {
  withTarget(masterCommand(program, 'rotate [target]'))
    .summary('rotate session keys now')
    .description(
      "Rotate the targets' request keys and their links' publish keys; with no target, all. " +
        'Minions sign in again by themselves, and keep their RSA keys.',
    )
    .addHelpText('after', examples('saltern rotate', 'saltern rotate -G site:lab'))
    .action(rotate);
}
