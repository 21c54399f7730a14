import type { Master } from '../master.ts';
import type { Item, Kind } from '../store/kind.ts';

/** Members to change, or `remove`. Without a `dueAt`, the work is done. */
export type Outcome<T> = Partial<T> | 'remove';

/**
 * The work of one kind of item. A step may be cut short anywhere, and may run twice, even at the same time, so all that
 * it does must bear repeating. When it throws it is tried again with growing pauses, and in the end marked as failed.
 */
export interface Task<T extends Item, Id = never> {
  readonly kind: Kind<T, Id>;
  /** Failures in a row before the item is marked as failed. The default of 10 spans about a quarter of an hour. */
  readonly maxAttempts?: number;
  /** Whether an operator may give it up once it has failed. Its item must then have an `expiresAt`. */
  readonly droppable?: true;
  /** `save` stores progress in mid-step, such as the id of something that the step is about to create. */
  step(master: Master, item: T, save: (patch: Partial<T>) => Promise<void>): Promise<Outcome<T>>;
  /** For `saltern status`: what the work is, with no secret in it. */
  describe(item: T): string;
}

export type AnyTask = Task<Item, never>;

/** Thrown by a step that no further attempt can help, so that it is marked as failed at once. */
export class Hopeless extends Error {
  override readonly name = 'Hopeless';
}
