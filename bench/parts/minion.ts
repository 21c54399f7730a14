/** Whole commands on a real minion, with the two masters taking turns. */
import { ok, strictEqual } from 'node:assert';
import { setTimeout as sleep } from 'node:timers/promises';
import { Minion } from '../../test/support/minion.ts';
import { tempDir } from '../../test/support/processes.ts';
import { STATES } from '../rig/estate.ts';
import { type Master, startSaltern, startSaltMaster } from '../rig/masters.ts';
import { median, type Options, say, scaled, settled, timed } from '../rig/measure.ts';
import { summary } from '../rig/summary.ts';

const ID = 'real';
/** The master looks at a job once more after its return, and that is part of what the job costs. */
const LAST_LOOK_MS = 8000;

async function ping(master: Master): Promise<void> {
  strictEqual(JSON.parse(await master.exec(ID, 'test.ping', '--out', 'json'))[ID], true);
}

async function highstate(master: Master): Promise<void> {
  const printed = await master.exec(ID, 'state.apply', '-t', '300', '--out', 'json');
  const states = Object.values<{ result: boolean }>(JSON.parse(printed)[ID]);
  ok(states.length === STATES && states.every(({ result }) => result), `the highstate failed: ${printed}`);
}

async function attach(master: Master): Promise<number> {
  const minion = new Minion(master, { id: ID, config: { grains: { target: tempDir() } } });
  await minion.start().ready();
  return minion.child?.process.pid ?? 0;
}

export async function minion(options: Options) {
  const [salt, saltern] = await Promise.all([startSaltMaster(), startSaltern()]);
  const pids = [...salt.pids, ...saltern.pids, ...(await Promise.all([attach(salt), attach(saltern)]))];

  /** The first run of each is not counted. */
  async function compare(command: (master: Master) => Promise<void>, runs: number) {
    say(`minion: ${command.name}`);
    const times = { salt: [] as number[], saltern: [] as number[] };
    await settled(pids);
    for (let run = 0; run <= runs; run++) {
      times.salt.push(await timed(() => command(salt)));
      times.saltern.push(await timed(() => command(saltern)));
    }
    const spread = ([, ...ms]: number[]) => ({
      medianMs: median(ms),
      leastMs: Math.min(...ms),
      mostMs: Math.max(...ms),
    });
    return { runs, salt: spread(times.salt), saltern: spread(times.saltern) };
  }

  const results = {
    ping: await compare(ping, scaled(11, options)),
    highstate: await compare(highstate, scaled(5, options)),
  };
  await settled(pids);
  await saltern.ask('usage');
  // With no terminal watching it, as a scheduled highstate has none.
  const { jid } = JSON.parse(await saltern.exec(ID, 'state.apply', '--async', '--out', 'json'));
  await sleep(results.highstate.saltern.mostMs + LAST_LOOK_MS);
  await settled(pids);
  const highstateUsage = summary(await saltern.ask('usage'));
  strictEqual((await saltern.stack.json('jobs', 'show', jid)).targets[ID].retcode, 0);
  return { ...results, highstateUsage };
}
