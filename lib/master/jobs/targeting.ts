import * as z from 'zod';
import { compileTarget, TARGET_TYPES, TargetError, type TargetType } from '../../salt/targeting/index.ts';
import type { Config } from '../config/config.ts';
import { Refusal } from '../errors.ts';
import { acceptedIds, readMinions } from '../keys/fleet.ts';
import type { Master } from '../master.ts';
import { readMinionData } from '../minion-data/minion-data.ts';
import { chunks } from '../parallel.ts';

export interface TargetSpec {
  expression: string | string[];
  type: TargetType;
  delimiter?: string | undefined;
  /** Pillar values match only in full, so that a minion cannot guess at them with globs. */
  exactPillar?: boolean | undefined;
}

export const targetSchema = z.object({
  expression: z.union([z.string(), z.array(z.string())]),
  type: z.enum(TARGET_TYPES),
  delimiter: z.string().min(1).optional(),
});

/** Grains and pillar are large, so only this many minions' are held at a time. */
const DATA_PAGE = 400;

/** The accepted minions that match, by id. `missing` are ids that the target names and that are not accepted. */
export async function resolveTarget(
  master: Master,
  { nodegroups }: Config,
  { expression, type, ...options }: TargetSpec,
): Promise<{ ids: string[]; missing: string[] }> {
  try {
    const target = compileTarget(expression, type, { nodegroups, ...options });
    if (target.ids && !target.needsData) {
      const named = [...new Set(target.ids)].sort();
      const fleet = await readMinions(master, named);
      const isAccepted = (id: string): boolean => fleet.get(id)?.state === 'accepted';
      return { ids: named.filter(isAccepted), missing: type === 'glob' ? [] : named.filter((id) => !isAccepted(id)) };
    }
    const ids: string[] = [];
    for (const page of chunks(await acceptedIds(master), DATA_PAGE)) {
      const data = target.needsData ? await readMinionData(master, page) : [];
      ids.push(...page.filter((id, n) => target.matches({ id, ...data[n] })));
    }
    return { ids, missing: [] };
  } catch (error) {
    throw error instanceof TargetError ? new Refusal(error.message) : error;
  }
}
