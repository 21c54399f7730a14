import type { Key } from '../../aws/ports.ts';
import { QUEUES, type QueueName } from '../../manifest.ts';
import type { Master } from '../master.ts';
import { inParallel } from '../parallel.ts';
import { ALL_SHARDS, defineKind, type Item } from '../store/kind.ts';
import { FAILED_SHARD, type Stored } from '../store/store.ts';
import { SECOND } from '../time.ts';
import { prompt, sendPrompts } from './prompt.ts';
import type { AnyTask } from './task.ts';
import { taskFor } from './worker.ts';

const MAX_PER_SHARD = 1000;

interface Heartbeat extends Item {
  at: number;
}

const heartbeats = defineKind<Heartbeat, never>('sweep', () => [0, 'heartbeat']);

export async function dueWork(master: Master, queue: QueueName, until: number): Promise<(Key & { dueAt: number })[]> {
  return (await inParallel(ALL_SHARDS, (n) => master.store.table.due(`${queue}#${n}`, until, MAX_PER_SHARD))).flat();
}

/** How long the most overdue item has waited. The index can hold an entry that the table no longer has. */
export async function backlogMs(master: Master, due: readonly (Key & { dueAt: number })[]): Promise<number> {
  const now = master.now();
  const oldest = due.filter(({ dueAt }) => dueAt < now).sort((a, b) => a.dueAt - b.dueAt);
  const rows = await master.store.table.getMany(oldest.slice(0, 100));
  const waits = rows.map((row) => (row?.dueAt === undefined || row.dueShard === FAILED_SHARD ? 0 : now - row.dueAt));
  return Math.max(0, ...waits);
}

export async function failedWork(master: Master): Promise<{ key: Key; stored: Stored<Item> }[]> {
  const keys = await master.store.table.due(FAILED_SHARD, Number.MAX_SAFE_INTEGER, MAX_PER_SHARD);
  const found = await inParallel(keys, async ({ pk, sk }) => ({
    key: { pk, sk },
    stored: await master.store.getAt({ pk, sk }),
  }));
  return found.flatMap(({ key, stored }) => (stored?.item.work?.failed ? { key, stored } : []));
}

/** Prompts all that is overdue, and all that comes due before the next sweep, so a lost message delays no timer. */
export async function sweep(master: Master): Promise<void> {
  let backlog = 0;
  for (const queue of QUEUES) {
    const due = await dueWork(master, queue, master.now() + 1.5 * master.tickMs);
    backlog = Math.max(backlog, await backlogMs(master, due));
    await sendPrompts(master, queue, due);
  }
  master.metric('BacklogSeconds', Math.round(backlog / SECOND));
  master.metric('FailedWork', (await failedWork(master)).length);
  await master.store.put(heartbeats, { at: master.now() });
}

export async function lastSweptAt(master: Master): Promise<number | undefined> {
  return (await master.store.get(heartbeats, {}))?.item.at;
}

/** Gives failed work a fresh set of attempts, or gives it up for good. */
export async function settleFailed(master: Master, tasks: readonly AnyTask[], how: 'retry' | 'drop'): Promise<number> {
  const settled = await inParallel(await failedWork(master), async ({ key, stored }) => {
    const task = taskFor(tasks, key);
    if (how === 'drop' && !task.droppable) return false;
    const now = master.now();
    const item = { ...stored.item, work: undefined, ...(how === 'retry' ? { dueAt: now } : { dueAt: undefined }) };
    const written = await master.store.replace(task.kind, stored, item);
    if (written) await prompt(master, task.kind, item);
    return written !== undefined;
  });
  return settled.filter(Boolean).length;
}
