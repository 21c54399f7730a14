import { sendErrands } from '../delivery/mail.ts';
import { fireEvent } from '../events/fire.ts';
import { oweRotation } from '../links/doorbell.ts';
import type { Master } from '../master.ts';
import { currentConfig } from '../releases/current.ts';
import { scheduleRetirement } from '../retirement/retirement.ts';
import type { Task } from '../work/task.ts';
import { type Chore, type Minion, minions } from './minion.ts';

async function doChore(master: Master, { id, route }: Minion, chore: Chore): Promise<void> {
  switch (chore.do) {
    case 'rotate': {
      const { rotateAesKey, minimumAuthVersion } = (await currentConfig(master)).keys;
      // Under protocol 2 the publish key also opens the file server, so it cannot wait for the next job.
      const urgency = minimumAuthVersion < 3 && chore.urgency === 'urgent' ? 'now' : chore.urgency;
      return rotateAesKey ? oweRotation(master, chore.links, urgency) : undefined;
    }
    case 'announce': {
      const { tag, data, at, depth } = chore;
      return fireEvent(master, { tag, data, at, depth, once: `${tag} ${data.act} ${id} ${at}` });
    }
    case 'retire':
      return scheduleRetirement(master, {
        id,
        incarnation: chore.incarnation,
        retiredAt: chore.at,
        keepData: chore.keepData,
      });
    case 'refresh': {
      // Retirement may have dropped its cached grains and mine.
      const to = route ? [{ id, link: route }] : [];
      await sendErrands(master, { fun: 'saltutil.refresh_pillar' }, to);
      return sendErrands(master, { fun: 'mine.update' }, to);
    }
  }
}

/** The one chore that cannot wait for a worker: until it is done, new jobs go out under a key that has to change. */
export async function oweRotations(master: Master, minion: Minion): Promise<void> {
  for (const chore of minion.chores) if (chore.do === 'rotate') await doChore(master, minion, chore);
}

export const choresTask: Task<Minion, Pick<Minion, 'id'>> = {
  kind: minions,
  async step(master, minion) {
    for (const chore of minion.chores) await doChore(master, minion, chore);
    return { chores: [] };
  },
  describe: ({ id }) => `following up a change to the key of ${id}`,
};
