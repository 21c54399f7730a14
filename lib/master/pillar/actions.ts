import * as z from 'zod';
import { pack } from '../../salt/wire/msgpack.ts';
import { Refusal } from '../errors.ts';
import { readMinionData } from '../minion-data/minion-data.ts';
import { type Actions, action } from '../operator/action.ts';
import { attemptPillar } from './attempt.ts';

export const pillarActions = {
  /** It shows secrets, so it is not in the scope `read`. Gives the packed pillar, or every error in full. */
  'push/pillar': action(
    z.object({ id: z.string().min(1), saltenv: z.string().optional(), pillarenv: z.string().optional() }),
    async (master, { id, saltenv, pillarenv }): Promise<{ pillar?: Uint8Array; errors: string[] }> => {
      const [data] = await readMinionData(master, [id]);
      if (!data) {
        const instead = `To render one without them, run: saltern check DIR --id ${id}`;
        throw new Refusal(`the grains of ${id} are not known, as it has never asked for its pillar. ${instead}`, 404);
      }
      const envs = { saltenv: saltenv ?? data.saltenv, pillarenv: pillarenv ?? data.pillarenv };
      const attempt = await attemptPillar(master, { id, grains: data.grains, ...envs });
      if ('pillar' in attempt) return { pillar: pack(attempt.pillar), errors: [] };
      return { errors: ('fault' in attempt ? attempt.fault.errors : [attempt.outage]).map(({ message }) => message) };
    },
  ),
} satisfies Actions;
