/** A minion that was refused its pillar is told to refresh once the pillar can be had again. */
import { publishJob } from '../jobs/publish.ts';
import type { Master } from '../master.ts';
import { readMinionData } from '../minion-data/minion-data.ts';
import { defineKind, type Item } from '../store/kind.ts';
import { DAY, HOUR, MINUTE, SECOND } from '../time.ts';
import { prompt } from '../work/prompt.ts';
import type { Task } from '../work/task.ts';
import { attemptPillar } from './attempt.ts';

interface Recovery extends Item {
  id: string;
  since: number;
}

const RECOVERY = defineKind<Recovery, 'id'>('pillar-recovery', ({ id }) => [id, 'recovery'], 'retries');

const GIVE_UP_MS = 7 * DAY;

/** A quarter of the outage so far: a short one ends promptly, and a long one costs the source little. */
function recoveryPause(outageMs: number, random: number): number {
  return Math.min(5 * MINUTE, Math.max(2 * SECOND, outageMs / 4)) * (0.75 + random / 2);
}

export async function awaitRecovery(master: Master, id: string): Promise<void> {
  const item: Recovery = { id, since: master.now(), dueAt: master.now() + recoveryPause(0, master.random()) };
  // A step that is running may be about to finish, on a success from before this failure; a new item ends its lease.
  const stored = await master.store.update(RECOVERY, item, (before) =>
    !before || before.work ? { ...item, since: before?.since ?? item.since } : undefined,
  );
  if (stored?.item.dueAt === item.dueAt) await prompt(master, RECOVERY, item);
}

export const recoveryTask: Task<Recovery, Pick<Recovery, 'id'>> = {
  kind: RECOVERY,
  describe: ({ id }) => `refresh the pillar of ${id} when its sources are back`,

  async step(master, { id, since }) {
    const [data] = await readMinionData(master, [id]);
    if (!data || master.now() - since > GIVE_UP_MS) return 'remove';
    const { grains, saltenv, pillarenv } = data;
    // A template fault waits too: a refresh would replace the minion's last good pillar with the error.
    if (!('pillar' in (await attemptPillar(master, { id, grains, saltenv, pillarenv })))) {
      return { dueAt: master.now() + recoveryPause(master.now() - since, master.random()) };
    }
    await publishJob(master, {
      fun: 'saltutil.refresh_pillar',
      arg: [],
      target: { expression: [id], type: 'list' },
      user: 'saltern',
      waitOnlineMs: HOUR,
    });
    return 'remove';
  },
};
