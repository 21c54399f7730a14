/** One Salt value for each minion, which minions send again and again and which rarely changes. */
import { type Dict, dictOf } from '../../salt/value.ts';
import { pack } from '../../salt/wire/msgpack.ts';
import { Unavailable } from '../errors.ts';
import type { Master } from '../master.ts';
import { inParallel } from '../parallel.ts';
import { defineKind, type Item, type Kind } from '../store/kind.ts';
import { discard, type Stash, stash, unstash } from '../store/stash.ts';
import type { Stored } from '../store/store.ts';

export interface Kept extends Item {
  id: string;
  digest: string;
  value: Stash;
}

export type KeptKind = Kind<Kept, Pick<Kept, 'id'>>;

/** Gives the new value, or nothing to leave the stored one. `holds` compares with that; `before` reads it, at a cost. */
export type Revise = (before: () => Promise<Dict>, holds: (value: Dict) => boolean) => Promise<Dict | undefined>;

const MAX_CONFLICTS = 12;

export function defineKept(name: string): KeptKind {
  return defineKind<Kept, 'id'>(name, ({ id }) => [id, name]);
}

export async function readKept(master: Master, kind: KeptKind, ids: readonly string[]): Promise<(Dict | undefined)[]> {
  const keys = ids.map((id) => ({ id }));
  return inParallel(await master.store.getMany(kind, keys), (stored) => readValue(master, kind, stored));
}

/** Writes nothing when the value is the same. `known` saves the first read. */
export async function reviseKept(
  master: Master,
  kind: KeptKind,
  id: string,
  revise: Revise,
  known?: { stored: Stored<Kept> | undefined },
): Promise<void> {
  const digestOf = (value: Dict): string => master.keyring.name(pack(value));
  for (let conflicts = 0; conflicts < MAX_CONFLICTS; conflicts++) {
    const before = known && conflicts === 0 ? known.stored : await master.store.get(kind, { id });
    const value = await revise(
      async () => (await readValue(master, kind, before)) ?? new Map(),
      (candidate) => before !== undefined && digestOf(candidate) === before.item.digest,
    );
    if (!value) return;
    const digest = digestOf(value);
    if (digest === before?.item.digest || (!before && value.size === 0)) return;
    const item: Kept = { id, digest, value: await stash(master, value) };
    const written = await master.store.replace(kind, before, item);
    await discard(master, written ? before?.item.value : item.value);
    if (written) return;
  }
  throw new Unavailable(`too many writers are changing one ${kind.name} item`);
}

export async function forgetKept(master: Master, kind: KeptKind, id: string): Promise<void> {
  const stored = await master.store.get(kind, { id });
  if (!stored) return;
  if (await master.store.remove(kind, stored)) await discard(master, stored.item.value);
  else await forgetKept(master, kind, id);
}

async function readValue(master: Master, kind: KeptKind, stored: Stored<Kept> | undefined): Promise<Dict | undefined> {
  if (!stored) return undefined;
  try {
    return dictOf(await unstash(master, stored.item.value));
  } catch (error) {
    // A writer may have replaced the item, and discarded its large value, since it was read.
    const current = await master.store.get(kind, stored.item);
    if (current?.rev === stored.rev) throw error;
    return readValue(master, kind, current);
  }
}
