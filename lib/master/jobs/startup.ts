/** The deadline of the state run that a minion starts by itself at boot, which no master is told of. */
import { OWN_RUN } from '../../salt/jid.ts';
import { isDict, listOf, textOf } from '../../salt/value.ts';
import type { Config } from '../config/config.ts';
import { sendErrands } from '../delivery/mail.ts';
import { minions } from '../keys/minion.ts';
import type { Master } from '../master.ts';
import type { MinionRequest } from '../requests/request.ts';
import { defineKind, type Item, shardOf } from '../store/kind.ts';
import { backoff, MINUTE, SECOND } from '../time.ts';
import { prompt } from '../work/prompt.ts';
import type { Task } from '../work/task.ts';
import { publishJob } from './publish.ts';

interface Boot extends Item {
  id: string;
  startedAt: number;
  deadlineMs: number;
  asked: number;
}

const boots = defineKind<Boot, 'id'>('boot', ({ id }) => [shardOf(id), id], 'reactor');

/** About three hours' worth, for a minion that is out of reach at its deadline. */
const MAX_ASKS = 20;

export async function watchBoot(master: Master, { jobs }: Config, id: string): Promise<void> {
  if (jobs.startupDeadlineMs === undefined) return;
  const startedAt = master.now();
  const boot = {
    id,
    startedAt,
    deadlineMs: jobs.startupDeadlineMs,
    asked: 0,
    dueAt: startedAt + jobs.startupDeadlineMs,
  };
  await master.store.put(boots, boot);
  await prompt(master, boots, boot);
}

/** At the deadline, asks the minion whether its own run is still there, until it answers. */
export const bootTask: Task<Boot, Pick<Boot, 'id'>> = {
  kind: boots,
  async step(master, { id, asked }, save) {
    const minion = (await master.store.get(minions, { id }))?.item;
    if (minion?.state !== 'accepted' || asked >= MAX_ASKS) return 'remove';
    await save({ asked: asked + 1 });
    const to = minion.route ? [{ id, link: minion.route }] : [];
    await sendErrands(master, { fun: 'saltutil.find_job', arg: [OWN_RUN], tag: 'boot' }, to);
    return { dueAt: master.now() + backoff(asked, 5 * SECOND, 15 * MINUTE) };
  },
  describe: ({ id }) => `checking the start-up run of ${id}`,
};

/** A run that is still there becomes a job that is already past its deadline, and goes the way of any such job. */
export async function takeBootAnswer(master: Master, { load, sender: { id }, config }: MinionRequest): Promise<void> {
  const boot = (await master.store.get(boots, { id }))?.item;
  const run = load.get('return');
  // If nothing was asked, the minion has started again, and this answer is about its last life.
  if (!boot?.asked || !isDict(run)) return;
  const fun = textOf(run.get('fun'));
  if (fun?.startsWith('state.')) {
    await publishJob(master, {
      fun,
      arg: listOf(run.get('arg')),
      target: { expression: [id], type: 'list' },
      user: `minion:${id}`,
      cause: { tag: `salt/minion/${id}/start`, reaction: 'startup_deadline' },
      bootedAt: boot.startedAt,
      deadlineMs: boot.deadlineMs,
      retries: config.jobs.startupRetries,
      once: `boot ${id} ${boot.startedAt}`,
    });
  }
  await master.store.update(boots, { id }, (now) => (now?.startedAt === boot.startedAt ? 'remove' : undefined));
}
