import { execFileSync } from 'node:child_process';
import { cpus, totalmem } from 'node:os';
import { Argument, Command, InvalidArgumentError, Option } from 'commander';
import { cleanUp, recentLogs } from '../test/support/processes.ts';
import { saltBin } from '../test/support/tools.ts';
import { PARTS, type PartName, type Results, type Setting } from './parts/index.ts';
import { record, recorded } from './report/page.ts';
import { TABLES } from './report/tables.ts';
import type { Options } from './rig/measure.ts';
import { buildPackage, NODE } from './rig/package.ts';

const NAMES = Object.keys(PARTS) as PartName[];

function currentSetting(): Setting {
  const version = (program: string): string => /\d+\.[\d.]+/.exec(`${execFileSync(program, ['--version'])}`)?.[0] ?? '';
  return {
    date: new Date().toISOString().slice(0, 10),
    machine: `${cpus().length} cores of ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GB`,
    node: version(NODE),
    salt: version(saltBin('salt-master')),
  };
}

function share(text: string): number {
  if (Number(text) >= 0.01 && Number(text) <= 1) return Number(text);
  throw new InvalidArgumentError('Give a number from 0.01 to 1.');
}

async function bench(names: PartName[], options: Options & { record?: true; redraw?: true }): Promise<void> {
  if (options.redraw) return record(recorded());
  if (process.platform !== 'linux') program.error('The benchmark reads CPU time from /proc, so it needs Linux.');
  await buildPackage();
  const setting = currentSetting();
  for (const name of names.length > 0 ? names : NAMES) {
    try {
      const result = { [name]: { ...(await PARTS[name](options)), setting } } as Results;
      console.log(`\n${TABLES[name](result)}\n`);
      if (options.record) record({ ...recorded(), ...result });
    } catch (error) {
      console.error(`${recentLogs()}\n${name} failed:`, error);
      process.exitCode = 1;
    }
    await cleanUp();
  }
}

const program: Command = new Command('npm run bench --')
  .description('Measures Saltern beside a real salt-master, on loopback. docs/performance.md explains each part.')
  .addArgument(new Argument('[parts...]', 'without any, all of them').choices(NAMES))
  .option('--scale <share>', 'a quick look, with this share of the minions and runs', share, 1)
  .addOption(
    new Option('--record', 'write bench/results.json, and the tables and the chart in docs/').conflicts('scale'),
  )
  .option('--redraw', 'measure nothing, and write the tables and the chart from bench/results.json')
  .action(bench);
await program.parseAsync();
// A part that failed may have left sockets open.
process.exit();
