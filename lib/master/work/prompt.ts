import * as z from 'zod';
import type { Key } from '../../aws/ports.ts';
import type { QueueName } from '../../manifest.ts';
import { type Master, messageOf } from '../master.ts';
import type { Item, Kind } from '../store/kind.ts';
import type { Stored } from '../store/store.ts';
import { MINUTE, SECOND } from '../time.ts';

/** A queue message names an item and says nothing else. With no `dueAt` it asks for a step now, due or not. */
export const promptSchema = z.object({ pk: z.string(), sk: z.string(), dueAt: z.number().optional() });
export type Prompt = z.infer<typeof promptSchema>;

/** SQS delays no longer. A later step gets its message from the sweep, in the last minute before it is due. */
const MAX_DELAY_MS = 15 * MINUTE;

/** Never throws: the items are stored, so the sweep makes up for a message that could not be sent. */
export async function sendPrompts(master: Master, queue: QueueName, prompts: readonly Prompt[]): Promise<void> {
  const messages = prompts.flatMap((prompt) => {
    const delayMs = Math.max(0, (prompt.dueAt ?? 0) - master.now());
    return delayMs > MAX_DELAY_MS ? [] : { body: JSON.stringify(prompt), delaySeconds: Math.ceil(delayMs / SECOND) };
  });
  if (messages.length === 0) return;
  try {
    await master.queues.send(queue, messages);
  } catch (error) {
    master.log.warn('could not prompt work; the sweep will', { queue, error: messageOf(error) });
  }
}

/** Call it after storing an item with a `dueAt`. */
export async function prompt<T extends Item, Id>(master: Master, kind: Kind<T, Id>, item: T): Promise<void> {
  if (!kind.queue || item.dueAt === undefined || item.work?.failed) return;
  await sendPrompts(master, kind.queue, [{ ...kind.keyOf(item), dueAt: Math.ceil(item.dueAt) }]);
}

/** Stores an item with a `dueAt` and prompts it, unless the item is there already. */
export async function schedule<T extends Item, Id>(
  master: Master,
  kind: Kind<T, Id>,
  item: T,
): Promise<Stored<T> | undefined> {
  const stored = await master.store.create(kind, item);
  if (stored) await prompt(master, kind, item);
  return stored;
}

/** Brings forward the next step of an item that has one. If the message is lost, that step comes when it was due. */
export function wake(master: Master, queue: QueueName, key: Key): Promise<void> {
  return sendPrompts(master, queue, [key]);
}
