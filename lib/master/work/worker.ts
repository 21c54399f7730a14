import type { Key } from '../../aws/ports.ts';
import { type Master, messageOf, randomId } from '../master.ts';
import { type Item, kindNameOf } from '../store/kind.ts';
import type { Stored } from '../store/store.ts';
import { backoff, MINUTE, SECOND } from '../time.ts';
import { type Prompt, prompt } from './prompt.ts';
import { type AnyTask, Hopeless, type Outcome, type Task } from './task.ts';

/** How long a worker that died holds its item up. */
export const LEASE_MS = 20 * SECOND;

const MAX_ATTEMPTS = 10;

class LeaseLost extends Error {}

export function taskFor(tasks: readonly AnyTask[], key: Key): AnyTask {
  const task = tasks.find(({ kind }) => kind.name === kindNameOf(key));
  if (!task) throw new Error(`no task works on ${key.pk}`);
  return task;
}

/** Takes the step that a queue message asks for, if the table agrees that it is due. */
export async function work(master: Master, tasks: readonly AnyTask[], message: Prompt): Promise<void> {
  const task = taskFor(tasks, message);
  const stored = await master.store.getAt({ pk: message.pk, sk: message.sk });
  if (stored?.item.dueAt === undefined || stored.item.work?.failed) return;

  const { dueAt, work: notes } = stored.item;
  if (dueAt > master.now()) {
    if (message.dueAt !== undefined) {
      // Only the message for the current time is passed on, so doubles die out.
      if (message.dueAt === Math.ceil(dueAt)) await prompt(master, task.kind, stored.item);
      return;
    }
    // The running step may have read too early to see what this message is about, so it is asked to go again.
    if (notes?.lease && !notes.woken) {
      const woken = { ...stored.item, work: { ...notes, woken: true as const } };
      if (!(await master.store.replace(task.kind, stored, woken))) await work(master, tasks, message);
    }
    // A step that has just failed keeps its pause.
    if (notes) return;
  }
  // Another writer may have changed some other member, as a request does in its minion's record.
  if (!(await takeStep(master, task, stored))) await work(master, tasks, message);
}

/** Leases an item that has work, and takes its step here and now. False if another writer came first. */
export async function takeStep<T extends Item, Id>(
  master: Master,
  task: Task<T, Id>,
  stored: Stored<T>,
): Promise<boolean> {
  const held = await master.store.replace(task.kind, stored, leased(master, stored.item));
  if (held) await runLeased(master, task, held);
  return held !== undefined;
}

/** Creates an item and takes its first step at once, saving the trip through the queue. False if it was there already. */
export async function begin<T extends Item, Id>(master: Master, task: Task<T, Id>, item: T): Promise<boolean> {
  const held = await master.store.create(task.kind, leased(master, item));
  if (held) await runLeased(master, task, held);
  return held !== undefined;
}

function leased<T extends Item>(master: Master, item: T): T {
  const attempts = (item.work?.attempts ?? 0) + 1;
  return { ...item, dueAt: master.now() + LEASE_MS, work: { attempts, lease: randomId(master) } };
}

/** An item that was woken during a step, and has more to do, is due as soon as that step is over. */
function patched<T extends Item>(master: Master, item: T, patch: Partial<T>): T {
  const next = { ...item, ...patch };
  return item.work?.woken && !next.work && next.dueAt !== undefined ? { ...next, dueAt: master.now() } : next;
}

async function runLeased<T extends Item, Id>(master: Master, task: Task<T, Id>, first: Stored<T>): Promise<void> {
  const { attempts = 1, lease } = first.item.work ?? {};
  const maxAttempts = task.maxAttempts ?? MAX_ATTEMPTS;
  let held = first;

  /** Others may change the item's other members meanwhile; only a change of lease ends this worker's say. */
  const write = async (outcome: Outcome<T>): Promise<void> => {
    for (;;) {
      if (outcome === 'remove' && (await master.store.remove(task.kind, held))) return;
      const written =
        outcome !== 'remove' && (await master.store.replace(task.kind, held, patched(master, held.item, outcome)));
      const current = written || (await master.store.getAt<T>(task.kind.keyOf(held.item)));
      if (!current || (!written && current.item.work?.lease !== lease)) throw new LeaseLost();
      held = current;
      if (written) return;
    }
  };

  let outcome: Outcome<T>;
  try {
    if (attempts > maxAttempts) throw new Error('its worker stopped in mid-step, time after time');
    const result = await task.step(master, first.item, write);
    outcome = result === 'remove' ? result : { dueAt: undefined, ...result, work: undefined };
  } catch (cause) {
    if (cause instanceof LeaseLost) return;
    const error = messageOf(cause).slice(0, 2000);
    const failed = cause instanceof Hopeless || attempts >= maxAttempts;
    const pause = backoff(attempts - 1, 2 * SECOND, 5 * MINUTE) * (0.75 + master.random() / 2);
    // The error may quote a template's data, so it goes only into the sealed item, where `saltern status` finds it.
    master.log[failed ? 'error' : 'warn'](failed ? 'work failed' : 'step failed', {
      ...task.kind.keyOf(held.item),
      attempts,
      cause: cause instanceof Error ? cause.name : undefined,
    });
    const notes: Item = {
      dueAt: master.now() + (failed ? 0 : pause),
      work: { attempts, error, ...(failed && { failed }) },
    };
    outcome = notes as Partial<T>;
  }

  try {
    await write(outcome);
  } catch (error) {
    if (error instanceof LeaseLost) return;
    throw error;
  }
  if (outcome !== 'remove') await prompt(master, task.kind, held.item);
}
