import type { Config } from '../config/config.ts';
import { removeConsulNode } from '../consul/retirement.ts';
import { minions } from '../keys/minion.ts';
import { forgetMine } from '../mine/mine.ts';
import { forgetMinionData } from '../minion-data/minion-data.ts';
import { revokeVaultTokens } from '../vault/retirement.ts';
import type { Task } from '../work/task.ts';
import { type Retirement, retirements } from './retirement.ts';
import type { RetirementStep } from './step.ts';

const forgetData: RetirementStep = {
  name: 'data',
  describe: () => 'its cached grains, pillar and mine',
  async run(master, { id, hasSuccessor }) {
    if (!hasSuccessor) await Promise.all([forgetMinionData(master, id), forgetMine(master, id)]);
    return undefined;
  },
};

/** Vault comes before Consul: nothing lasts in the catalog against an agent that still holds a valid token. */
const STEPS: readonly RetirementStep[] = [forgetData, revokeVaultTokens, removeConsulNode];

export function describeRetirement(config: Config): string[] {
  return STEPS.flatMap((step) => step.describe(config) ?? []);
}

export const retirementTask: Task<Retirement, Pick<Retirement, 'id' | 'retiredAt'>> = {
  kind: retirements,
  // About two hours, to see an outage of Vault or Consul out.
  maxAttempts: 30,
  droppable: true,
  async step(master, retirement, save) {
    const { id, incarnation, retiredAt, keepData } = retirement;
    let { done, round } = retirement;
    for (const step of STEPS) {
      if (done.includes(step.name) || (step === forgetData && keepData)) continue;
      const minion = (await master.store.get(minions, { id }))?.item;
      const isAccepted = minion?.state === 'accepted';
      if (isAccepted && minion.incarnation === incarnation) {
        master.log.info('retirement stopped: the minion is back', { id });
        return {};
      }
      const again = await step.run(master, { id, incarnation, retiredAt, hasSuccessor: isAccepted }, round);
      if (again) return { round: round + 1, dueAt: master.now() + again.againInMs };
      done = [...done, step.name];
      round = 0;
      await save({ done, round });
    }
    master.log.info('minion retired', { id });
    return {};
  },
  describe: ({ id, done }) => `retiring ${id} (${STEPS.find(({ name }) => !done.includes(name))?.name})`,
};
