import type { Master } from '../master.ts';
import { briefly } from '../store/cache.ts';
import { defineKind, type Item } from '../store/kind.ts';
import { DAY, MINUTE } from '../time.ts';

/** Something that went amiss and that no retry would mend. `saltern status` shows it for a day. */
export interface Notice extends Item {
  topic: string;
  text: string;
  at: number;
}

const notices = defineKind<Notice, 'topic'>('notice', ({ topic }) => [0, topic]);

const turns = briefly(MINUTE, async () => ({ taken: false }));

/** A topic keeps one notice, written at most once a minute, so a storm of them costs next to nothing. */
export async function notice(master: Master, topic: string, text: string): Promise<void> {
  const turn = await turns.get(master, topic);
  if (turn.taken) return;
  const at = master.now();
  await master.store.put(notices, {
    topic: master.keyring.name(topic),
    text: text.slice(0, 1000),
    at,
    expiresAt: at + DAY,
  });
  turn.taken = true;
}

export async function listNotices(master: Master): Promise<Notice[]> {
  return (await master.store.query(notices, 0)).map(({ item }) => item).sort((a, b) => b.at - a.at);
}
