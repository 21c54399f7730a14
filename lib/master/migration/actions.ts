import * as z from 'zod';
import { dictOf } from '../../salt/value.ts';
import { unpack } from '../../salt/wire/msgpack.ts';
import { adoptKey } from '../keys/adopt.ts';
import { KEY_STATES, keysOf } from '../keys/change.ts';
import { listMinions } from '../keys/fleet.ts';
import { adoptMasterKey, masterKey } from '../keys/master-key.ts';
import type { Master } from '../master.ts';
import { storeMine } from '../mine/mine.ts';
import { readMinionData, storeMinionData } from '../minion-data/minion-data.ts';
import { type Actions, action } from '../operator/action.ts';
import { inParallel } from '../parallel.ts';
import { bytes } from '../releases/chunks.ts';

const packedDict = bytes.transform((packed) => dictOf(unpack(packed)));

const importedMinion = z.object({
  id: z.string(),
  keys: z.array(z.object({ state: z.enum(KEY_STATES), pem: z.string() })),
  grains: packedDict.optional(),
  pillar: packedDict.optional(),
  mine: packedDict.optional(),
});

async function adoptMinion(master: Master, minion: z.output<typeof importedMinion>, caller: string) {
  const { id, grains, pillar, mine } = minion;
  const outcomes = [];
  for (const key of minion.keys)
    outcomes.push({ id, state: key.state, outcome: await adoptKey(master, { id, ...key }, caller) });
  const isOurs = outcomes.some(({ state, outcome }) => state === 'accepted' && outcome !== 'conflict');
  // What a minion has told Saltern itself is newer than the old master's cache. Grains go last, as they mark the end.
  if (isOurs && !(await readMinionData(master, [id]))[0]) {
    if (mine) await storeMine(master, id, mine);
    if (grains) await storeMinionData(master, id, { grains, pillar });
  }
  return outcomes;
}

/** Whoever can set the master's key can pose as the master, as whoever can read it can. So all are `export`'s scope. */
export const migrationActions = {
  'export/adopt-master-key': action(
    z.object({ privateKey: z.string(), signature: z.string().optional(), replace: z.boolean().optional() }),
    async (master, { replace, ...secret }) => {
      await adoptMasterKey(master, secret, { replace });
      return { publicKey: (await masterKey(master)).publicPem };
    },
  ),

  'export/adopt-minions': action(
    z.object({ minions: z.array(importedMinion).max(100) }),
    async (master, input, caller) =>
      (await inParallel(input.minions, (minion) => adoptMinion(master, minion, caller))).flat(),
  ),

  'export/keys': action(z.object({}), async (master, _input, caller) => {
    const [{ privateKey, publicPem, signature }, fleet] = await Promise.all([masterKey(master), listMinions(master)]);
    master.log.warn('the master key was exported', { caller });
    return {
      privateKey: privateKey.export({ type: 'pkcs1', format: 'pem' }).toString(),
      publicKey: publicPem,
      signature,
      keys: fleet.flatMap(keysOf).map(({ id, state, pem }) => ({ id, state, pem })),
    };
  }),
} satisfies Actions;
