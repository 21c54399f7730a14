import type { AnyTask, Task } from '../work/task.ts';
import { REVOCATION, type RevocationItem, revokeSome } from './revocation.ts';

const revokeStragglers: Task<RevocationItem> = {
  kind: REVOCATION,
  droppable: true,
  describe: ({ id }) => `revoke the last Vault tokens of ${id}`,
  // A successor may have come meanwhile.
  step: async (master, item) =>
    (await revokeSome(master, { ...item, hasSuccessor: true })) ? { dueAt: master.now() } : 'remove',
};

export const VAULT_TASKS: AnyTask[] = [revokeStragglers];
