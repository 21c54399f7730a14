import type { Dict } from '../../salt/value.ts';
import { pack } from '../../salt/wire/msgpack.ts';
import { reactorFiles } from '../events/fire.ts';
import { resolveTarget } from '../jobs/targeting.ts';
import type { Master } from '../master.ts';
import { inParallel } from '../parallel.ts';
import { currentConfig } from '../releases/current.ts';
import { planReaction } from './plan.ts';

export interface Rehearsal {
  /** The SLS files that the tag matches. */
  files: string[];
  /** `arg` is a packed list. A `local` call has the `minions` that it would go to. */
  calls: { file: string; name: string; client: string; fun: string; arg: Uint8Array; minions?: string[] }[];
  faults: string[];
}

export async function rehearse(master: Master, tag: string, data: Dict): Promise<Rehearsal> {
  const config = await currentConfig(master);
  const { calls, faults } = await planReaction(master, config, tag, data);
  return {
    files: reactorFiles(config, tag),
    faults,
    calls: await inParallel(calls, async (call) => {
      const { file, name, client, fun, arg } = call;
      const targeted = call.client === 'local' && {
        minions: (await resolveTarget(master, config, call.job.target)).ids,
      };
      return { file, name, client, fun, arg: pack(arg), ...targeted };
    }),
  };
}
