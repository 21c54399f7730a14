import { currentConfig } from '../releases/current.ts';
import type { RetirementStep } from '../retirement/step.ts';
import { MINUTE } from '../time.ts';
import { schedule } from '../work/prompt.ts';
import { REVOCATION, revokeSome } from './revocation.ts';

export const revokeVaultTokens: RetirementStep = {
  name: 'vault-tokens',
  describe: (config) => config.vault && 'its Vault tokens, and the leases under them',

  async run(master, retiree) {
    if (!(await currentConfig(master)).vault) return undefined;
    if (await revokeSome(master, retiree)) return { againInMs: 0 };
    const { id, incarnation, retiredAt } = retiree;
    const dueAt = master.now() + MINUTE;
    await schedule(master, REVOCATION, { id, incarnation, retiredAt, dueAt, expiresAt: dueAt });
    return undefined;
  },
};
