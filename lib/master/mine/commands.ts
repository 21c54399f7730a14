import { truthy } from '../../salt/python/compare.ts';
import { isDict } from '../../salt/value.ts';
import { Refusal } from '../errors.ts';
import { reviseKept } from '../minion-data/kept.ts';
import type { Command } from '../requests/request.ts';
import { mayAsk } from './access.ts';
import { forgetMine, MINE, storeMine } from './mine.ts';
import { queryMine } from './query.ts';

export const MINE_COMMANDS: Record<string, Command> = {
  async _mine(master, { load, sender }) {
    const data = load.get('data');
    if (!isDict(data)) return { sealed: false };
    if (truthy(load.get('clear') ?? false)) await storeMine(master, sender.id, data);
    else await reviseKept(master, MINE, sender.id, async (before) => new Map([...(await before()), ...data]));
    return { sealed: true };
  },

  async _mine_get(master, { load, sender, config }) {
    const query = {
      tgt: load.get('tgt') ?? '',
      fun: load.get('fun') ?? null,
      tgtType: load.get('tgt_type') ?? load.get('expr_form') ?? 'glob',
    };
    const permitted = (fun: string): boolean => mayAsk(config.pillar.mineGet, sender.id, fun);
    try {
      return { sealed: await queryMine(master, config, { id: sender.id }, query, permitted) };
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      // `mine.get` has no way to report an error, and a template would loop over the letters of a message.
      master.log.warn('a mine.get has a broken target, so it matches no minion', { id: sender.id });
      return { sealed: {} };
    }
  },

  async _mine_delete(master, { load, sender }) {
    const fun = load.get('fun');
    await reviseKept(
      master,
      MINE,
      sender.id,
      async (before) => new Map([...(await before())].filter(([name]) => name !== fun)),
    );
    return { sealed: true };
  },

  async _mine_flush(master, { sender }) {
    await forgetMine(master, sender.id);
    return { sealed: true };
  },
};
