import { type Master, randomId } from '../master.ts';
import { inParallel } from '../parallel.ts';
import { currentConfig } from '../releases/current.ts';
import { ALL_SHARDS, SHARDS } from '../store/kind.ts';
import { type Minion, minions } from './minion.ts';
import { isRotationDue } from './schedule.ts';

/** Each shard is looked at about this often in a period, so a rotation is late by a small part of it at most. */
const VISITS_PER_PERIOD = 60;

/** The minion's next request fails to unseal; it signs in and sends that request again. */
export function resalted(minion: Minion, salt: string, now: number): Minion {
  return { ...minion, salt, saltAt: now };
}

/** A key that has not been used since it was made is as good as new. */
export function needsRotation(minion: Minion, publishSessionMs: number, now: number): boolean {
  const used = minion.state === 'accepted' && (minion.seenAt ?? 0) >= minion.saltAt;
  return used && isRotationDue(minion.id, minion.saltAt, publishSessionMs, now);
}

/** The shards take turns, so a run reads a sixteenth of the fleet when the period is a day. */
export function shardsInTurn(publishSessionMs: number, tickMs: number, now: number): number[] {
  const count = Math.min(SHARDS, Math.ceil((SHARDS * VISITS_PER_PERIOD * tickMs) / publishSessionMs));
  const first = Math.floor(now / tickMs) * count;
  return ALL_SHARDS.slice(0, count).map((n) => (first + n) % SHARDS);
}

/** Rotates the request keys that are due. A link's publish key changes in its claims. */
export async function rotateDueKeys(master: Master): Promise<void> {
  const { publishSessionMs } = (await currentConfig(master)).keys;
  if (publishSessionMs > 0) {
    const shards = shardsInTurn(publishSessionMs, master.tickMs, master.now());
    const due = (await master.store.queryShards(minions, {}, shards)).filter(({ item }) =>
      needsRotation(item, publishSessionMs, master.now()),
    );
    // One that another writer got to first is still due at the next visit.
    await inParallel(due, (stored) =>
      master.store.replace(minions, stored, resalted(stored.item, randomId(master), master.now())),
    );
  }
  master.metric('RotationRuns', 1);
}
