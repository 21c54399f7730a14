/** Sets Consul work going from functions that hold no credentials. */
import type { Config } from '../config/config.ts';
import { type Master, messageOf } from '../master.ts';
import type { Sender } from '../requests/request.ts';
import { HOUR, SECOND } from '../time.ts';
import { prompt } from '../work/prompt.ts';
import { NODE, SCAN } from './items.ts';

export async function scheduleConsulWork(master: Master, config: Config): Promise<void> {
  const everyMs = (config.consul?.settings.removeZombiesSeconds ?? 0) * SECOND;
  if (!everyMs) return;
  const now = master.now();
  const stored = await master.store.get(SCAN, {});
  const { dueAt = 0, work } = stored?.item ?? {};
  // A push may have shortened the period, and a long outage must not end the scans for good.
  const needsStart = !stored || (work ? work.failed && dueAt + everyMs < now : dueAt > now + everyMs + SECOND);
  if (needsStart && (await master.store.replace(SCAN, stored, { dueAt: now })))
    await prompt(master, SCAN, { dueAt: now });
}

/** How old the last look at a minion's node may be. An agent is often installed by the minion's first state run. */
const LOOK_AGAIN_MS = { unknown: 10 * SECOND, known: HOUR };

/** A node id is learnt only just after its minion proved to be alive, so a successor's is never taken for it. */
export async function noteSignOfLife(
  master: Master,
  config: Config,
  sender: Sender,
  hasStarted = false,
): Promise<void> {
  if (!config.consul) return;
  const id = { minion: sender.id, incarnation: sender.incarnation };
  const now = master.now();
  try {
    const stored = await master.store.get(NODE, id);
    const { aliveAt = 0, nodeId } = stored?.item ?? {};
    if (!hasStarted && now - aliveAt < LOOK_AGAIN_MS[nodeId === undefined ? 'unknown' : 'known']) return;
    const item = { ...id, nodeId, aliveAt: now, dueAt: now };
    if (await master.store.replace(NODE, stored, item)) await prompt(master, NODE, item);
  } catch (error) {
    master.log.warn("could not arrange to learn a minion's Consul node", {
      minion: sender.id,
      error: messageOf(error),
    });
  }
}

export function noteMinionStart(master: Master, config: Config, sender: Sender): Promise<void> {
  return noteSignOfLife(master, config, sender, true);
}
