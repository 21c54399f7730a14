import type { Config } from '../config/config.ts';
import { Refusal } from '../errors.ts';
import { dataOf, type Reaction, reactions } from '../events/event.ts';
import { publishJob } from '../jobs/publish.ts';
import type { Master } from '../master.ts';
import { currentConfig } from '../releases/current.ts';
import { notice } from '../work/notices.ts';
import { Hopeless, type Task } from '../work/task.ts';
import { tableOf } from './calls.ts';
import { type Plan, planReaction } from './plan.ts';
import { callRunner } from './runners.ts';

/** A reaction to a job's return, or to a key change, can set itself off again. */
export const MAX_DEPTH = 8;

async function makeCall(
  master: Master,
  config: Config,
  reaction: Reaction,
  call: Plan['calls'][number],
): Promise<void> {
  const { name, file, fun, arg } = call;
  const common = { user: 'reactor', depth: reaction.depth + 1, once: `reaction ${reaction.id} ${name}` };
  if (call.client !== 'local') {
    await callRunner(master, tableOf(call.client), fun, arg, { ...common, config });
    return;
  }
  const cause = { tag: reaction.tag, reaction: `${file}: ${name}`.slice(0, 500) };
  const { jid } = await publishJob(master, { ...call.job, ...common, fun, arg, cause });
  if (!jid)
    await notice(
      master,
      `unmatched ${file} ${fun}`,
      `${cause.reaction} matched no minion, on the event ${reaction.tag}`,
    );
}

export const reactionTask: Task<Reaction, Pick<Reaction, 'id'>> = {
  kind: reactions,
  droppable: true,
  async step(master, reaction, save) {
    const config = await currentConfig(master);
    const { calls, faults } = await planReaction(master, config, reaction.tag, await dataOf(master, reaction));
    if (calls.length > 0 && reaction.depth >= MAX_DEPTH) {
      throw new Hopeless(
        `it would be reaction ${MAX_DEPTH + 1} in one chain, so ${calls[0]?.file} probably sets itself off`,
      );
    }
    const done = [...reaction.done];
    const todo = calls.filter(({ name }) => !done.includes(name));
    for (const call of todo) {
      try {
        await makeCall(master, config, reaction, call);
        done.push(call.name);
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        faults.push(`${call.file}: ${call.name}: ${error.message}`);
      }
      if (call !== todo.at(-1)) await save({ done });
    }
    if (faults.length === 0) return { done };
    // A replay, after the SLS has been mended, makes only the calls that are left.
    await save({ done });
    throw new Hopeless(faults.join('; '));
  },
  describe: ({ tag }) => `reacting to ${tag}`,
};
