/** Many simulated minions, each with a key of its own. */
import { deepStrictEqual } from 'node:assert';
import pLimit from 'p-limit';
import pMap from 'p-map';
import { dictOf, toPlain } from '../../lib/salt/value.ts';
import { SimulatedMinion } from '../../test/support/simulated-minion.ts';
import { grainsOf, minionId, pillarOf } from '../rig/estate.ts';
import { keyPairs } from './keys.ts';
import type { Site } from './sites.ts';

/** Minions that sign in or boot at one time. Answers to a job are not held back. */
const ARRIVING = 64;

export class Crowd {
  readonly minions: SimulatedMinion[];
  /** How often each minion has answered the operator's job. */
  readonly answered = new Map<string, number>();
  readonly faults: string[] = [];
  /** Publishes that are being read or answered. */
  busy = 0;
  readonly #sites: Site[];

  /** Each site gets an equal run of the ids. */
  constructor(count: number, sites: Site[]) {
    this.#sites = sites;
    this.minions = keyPairs(count).map((keys, n) => {
      const site = sites[Math.floor((n * sites.length) / count)] as Site;
      return new SimulatedMinion(site, minionId(n), { keys, grains: grainsOf(n) });
    });
  }

  async each(act: (minion: SimulatedMinion) => Promise<unknown>, concurrency = ARRIVING): Promise<void> {
    await pMap(this.minions, act, { concurrency });
  }

  /** From now on the minion answers `test.ping`, and the master's questions about it. */
  listen(minion: SimulatedMinion): Promise<void> {
    const inTurn = pLimit(1);
    return (minion.carrier as Site).subscribe((payload) => {
      this.busy++;
      inTurn(() => this.#answer(minion, payload))
        .catch((error: Error) => this.faults.push(`${minion.id}: ${error.message}`))
        .finally(() => this.busy--);
    });
  }

  async close(): Promise<void> {
    await Promise.all(this.#sites.map((site) => site.close()));
  }

  async #answer(minion: SimulatedMinion, payload: Buffer): Promise<void> {
    const job = await minion.receive(payload);
    if (!job) return;
    await minion.returns(job, job.get('fun') === 'saltutil.find_job' ? {} : true);
    if (job.get('user') !== 'saltern') this.answered.set(minion.id, (this.answered.get(minion.id) ?? 0) + 1);
  }
}

export async function signIn(minion: SimulatedMinion): Promise<void> {
  const result = await minion.signIn();
  if (result !== 'accepted') throw new Error(`the sign-in of ${minion.id} ended as ${result}`);
}

export async function fetchPillar(minion: SimulatedMinion): Promise<void> {
  deepStrictEqual(toPlain(dictOf(await minion.pillar())), pillarOf(minion.id));
}
