/** The history is the pointer: its newest entry names the release in force, so one conditional write moves both. */
import type { Credential } from '../config/config.ts';
import { Refusal } from '../errors.ts';
import type { Master } from '../master.ts';
import { defineKind, type Item, sortable } from '../store/kind.ts';

export interface Entry extends Item {
  number: number;
  release: string;
  action: 'push' | 'rollback';
  by: string;
  at: number;
  /** The entry that a rollback from here returns to. */
  before?: number;
  message?: string;
  credentials: Credential[];
}

const LOG = 'log';
const ENTRY = defineKind<Entry, 'number'>('release', ({ number }) => [LOG, sortable(number)]);

/** The newest first. */
export async function readHistory(master: Master, limit?: number): Promise<Entry[]> {
  return (await master.store.query(ENTRY, LOG, { descending: true, limit })).map(({ item }) => item);
}

/** Puts a release in force, unless another entry has followed `last` meanwhile. */
export async function append(master: Master, last: Entry | undefined, entry: Omit<Entry, 'number'>): Promise<void> {
  if (await master.store.create(ENTRY, { ...entry, number: (last?.number ?? 0) + 1 })) return;
  throw new Refusal('someone else changed the release at the same moment; see `saltern releases`', 409);
}

/** With no id, each rollback goes one push further back. `history` has the newest first. */
export function rollbackTarget(history: readonly Entry[], id?: string): Entry {
  if (id === undefined) {
    const target = history.find((entry) => entry.number === history[0]?.before);
    if (!target) throw new Refusal('there is no earlier release to go back to', 409);
    return target;
  }
  const [target, ...others] = history.filter((entry) => entry.release.startsWith(id));
  if (!target) throw new Refusal(`there is no release ${id}; \`saltern releases\` lists them`, 404);
  if (others.some((entry) => entry.release !== target.release)) throw new Refusal(`several releases start with ${id}`);
  return target;
}
