/** How many minions have to sign in again because the keys of others were deleted. */
import { deepStrictEqual } from 'node:assert';
import { setTimeout as sleep } from 'node:timers/promises';
import { chunks } from '../../lib/master/parallel.ts';
import { cleanUp } from '../../test/support/processes.ts';
import { waitFor } from '../../test/support/wait.ts';
import { Crowd, signIn } from '../load/crowd.ts';
import { connectorSite, type Site, zmqSite } from '../load/sites.ts';
import { type Master, startSaltern, startSaltMaster } from '../rig/masters.ts';
import { type Options, say, scaled, settled } from '../rig/measure.ts';

const RELAYS = 5;
/** salt-master rotates its key in its next round of maintenance, once a minute unless it is told otherwise. */
const SALT_LOOP_SECONDS = 1;
/** The local stack is one process, and cannot serve thousands of connectors' claims within a job's offer. */
const TARGETS_PER_JOB = 250;
const PATIENCE = { timeout: 300_000 };

export async function deletion(options: Options) {
  const [minions, deleted] = [scaled(2000, options), scaled(50, options)];

  /** The first minions' keys are deleted, and then all the others answer a job. */
  async function signInsCaused(title: string, master: Master, sites: Site[]): Promise<number> {
    say(`deletion: ${title}`);
    const crowd = new Crowd(minions, sites);
    const [gone, others] = [crowd.minions.slice(0, deleted), crowd.minions.slice(deleted)];
    await crowd.each(async (minion) => {
      await signIn(minion);
      if (!gone.includes(minion)) await crowd.listen(minion);
      await minion.event(`salt/minion/${minion.id}/start`);
    });
    await settled(master.pids);
    const signIns = (): number => others.reduce((sum, minion) => sum + minion.signIns, 0);
    const before = signIns();
    await master.deleteKeys(gone.map(({ id }) => id));
    await sleep(3000 * SALT_LOOP_SECONDS);
    const ids = others.map(({ id }) => id);
    for (const some of chunks(ids, TARGETS_PER_JOB)) {
      await master.exec('-L', some.join(','), 'test.ping', '--async');
      await waitFor(() => some.every((id) => crowd.answered.has(id)) || crowd.faults.length > 0, PATIENCE);
    }
    await waitFor(() => crowd.busy === 0, PATIENCE);
    deepStrictEqual(crowd.faults, []);
    await crowd.close();
    await cleanUp();
    return signIns() - before;
  }

  async function withRelays(): Promise<number> {
    const saltern = await startSaltern();
    const sites = [];
    for (let n = 0; n < RELAYS; n++) sites.push(zmqSite(await saltern.stack.startRelay(`site-${n}`)));
    return signInsCaused('relays', saltern, sites);
  }

  async function withConnectors(): Promise<number> {
    const saltern = await startSaltern();
    const token = (await saltern.stack.ok('token', 'create', 'hosts')).trim();
    const sites = Array.from({ length: minions }, () => connectorSite(saltern.stack.endpoint, token));
    return signInsCaused('connectors', saltern, sites);
  }

  const [relays, connectors] = [await withRelays(), await withConnectors()];
  const salt = await startSaltMaster({ loop_interval: SALT_LOOP_SECONDS });
  const signIns = { relays, connectors, salt: await signInsCaused('salt-master', salt, [zmqSite(salt)]) };
  return { minions, deleted, relayCount: RELAYS, signIns };
}
