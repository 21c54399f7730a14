import type { Command } from 'commander';
import pMap from 'p-map';
import { dictOf, isDict, toValue, type Value } from '../../salt/value.ts';
import { unpack } from '../../salt/wire/msgpack.ts';
import { connect } from '../client.ts';
import { EXIT, FailedError, RefusedError, UsageError } from '../errors.ts';
import type { Difference } from '../estate/compare.ts';
import { examples, type MasterOptions, masterCommand } from '../options.ts';
import { show } from '../output.ts';
import { printTable } from '../table.ts';
import { print, progress } from '../terminal.ts';
import { count } from '../words.ts';

interface PillarOptions extends MasterOptions {
  readonly compare?: string;
  readonly saltenv?: string;
  readonly pillarenv?: string;
}

export function register(program: Command): void {
  masterCommand(program, 'pillar [id]')
    .description("print a minion's pillar as the master renders it now, or the full error")
    .option('--pillarenv <env>', "in place of the minion's own pillarenv")
    .option('--saltenv <env>', "in place of the minion's own saltenv")
    .option('--compare <file>', "compare every minion's pillar with a dump from the old master; no value is printed")
    .addHelpText(
      'after',
      examples(
        'saltern pillar web1',
        "salt '*' pillar.items --out json --static > old.json",
        'saltern pillar --compare old.json',
      ),
    )
    .action(async (id: string | undefined, options: PillarOptions) => {
      if (options.compare) return compare(options.compare, id, options);
      if (id === undefined) throw new UsageError('name a minion, or pass --compare FILE');
      const { saltenv, pillarenv } = options;
      const client = await connect(options);
      const { pillar, errors } = await client.call('push/pillar', { id, saltenv, pillarenv }, { repeatable: true });
      if (!pillar) throw new FailedError(`the pillar of ${id} does not render:\n${errors.join('\n')}`);
      return show(options, unpack(pillar));
    });
}

async function compare(file: string, only: string | undefined, options: PillarOptions): Promise<void> {
  const { differences, readDump } = await import('../estate/compare.ts');
  const dump = await readDump(file);
  const client = await connect(options);
  const { keys } = await client.call('read/keys', {});
  const accepted = new Set(keys.filter(({ state }) => state === 'accepted').map(({ id }) => id));
  const ids = only === undefined ? [...new Set([...accepted, ...dump.keys()])].sort() : [only];

  const compareOne = async (id: string, index: number): Promise<[string, Difference[]]> => {
    progress(`comparing: ${index + 1} of ${ids.length}`);
    const whole = (problem: string): [string, Difference[]] => [id, [{ key: '', problem }]];
    const old: Value | undefined = dump.get(id);
    if (!accepted.has(id)) return whole('not compared: Saltern has no accepted key for it');
    if (!isDict(old)) return whole('not compared: the dump has no pillar for it');
    try {
      const { pillar } = await client.call('push/pillar', { id }, { repeatable: true });
      // The errors are left out, since one may quote a secret.
      return pillar
        ? [id, differences(old, dictOf(unpack(pillar)))]
        : whole(`does not render: see \`saltern pillar ${id}\``);
    } catch (error) {
      if (error instanceof RefusedError && error.status === 404) return whole('not compared: its grains are not known');
      throw error;
    }
  };
  const results = await pMap(ids, compareOne, { concurrency: 8 });
  const rows = results.flatMap(([id, found]) => found.map(({ key, problem }) => [id, key || undefined, problem]));
  const same = results.filter(([, found]) => found.length === 0).length;
  if (same < ids.length) process.exitCode = EXIT.failed;
  await show(options, new Map(results.map(([id, found]) => [id, toValue(found)])), () => {
    if (rows.length > 0) printTable(['minion', 'key', 'difference'], rows);
    print(`${same} of ${count(ids.length, 'pillar')} the same`);
  });
}
