/** Changes that an operator, a reaction or the minion itself makes to a key. */
import { fnmatch } from '../../salt/targeting/glob.ts';
import { fingerprint } from '../../salt/wire/rsa.ts';
import { type Master, randomId } from '../master.ts';
import { takeStep } from '../work/worker.ts';
import { choresTask, oweRotations } from './chores.ts';
import { type Minion, type Moment, minions, type PresentedKey, withChores } from './minion.ts';
import { acceptedByOperator, type Decider, deleted, keyEvent, rejected } from './transitions.ts';

export const KEY_STATES = ['accepted', 'pending', 'rejected', 'denied'] as const;
export type KeyState = (typeof KEY_STATES)[number];

export interface ListedKey extends PresentedKey {
  id: string;
  state: KeyState;
  finger: string;
}

/** The keys of one id, as `salt-key` would list them. The first to claim a reaped id is pending. */
export function keysOf(minion: Minion): ListedKey[] {
  const listed = (key: PresentedKey, state: KeyState): ListedKey => ({
    ...key,
    id: minion.id,
    state,
    finger: fingerprint(key.pem),
  });
  const { state, key } = minion;
  const own = key && state !== 'none' && state !== 'reaped' ? [listed(key, state)] : [];
  return [
    ...own,
    ...minion.denied.map((other, n) => listed(other, state === 'reaped' && n === 0 ? 'pending' : 'denied')),
  ];
}

/** An id that is there is meant exactly, even if it looks like a glob. Otherwise as `salt-key`: globs, with commas. */
export function matchIds(fleet: readonly Minion[], match: string): Minion[] {
  const exact = fleet.filter(({ id }) => id === match);
  if (exact.length > 0) return exact;
  const globs = match.split(',');
  return fleet.filter(({ id }) => globs.some((glob) => fnmatch(id, glob)));
}

export type KeyAct = 'accept' | 'reject' | 'delete';

/** `undefined` if that key is not there, or is in that state already. */
export function changed(
  minion: Minion,
  act: KeyAct,
  finger: string,
  decider: Decider,
  moment: Moment,
): Minion | undefined {
  const listed = keysOf(minion).find((key) => key.finger === finger);
  if (!listed) return undefined;
  const key: PresentedKey = { pem: listed.pem, at: listed.at, token: listed.token, source: listed.source };
  if (act === 'accept')
    return listed.state === 'accepted' ? undefined : acceptedByOperator(minion, key, decider, moment);
  if (act === 'reject') {
    if (listed.state === 'rejected') return undefined;
    const event = keyEvent(minion, 'reject', decider, moment.now);
    return withChores(rejected(minion, key, decider, moment), moment.now, event);
  }
  if (minion.key?.pem === key.pem) return deleted(minion, decider, moment);
  return { ...minion, denied: minion.denied.filter(({ pem }) => pem !== key.pem) };
}

/** Whether it changed anything. When it returns, the next job already waits for its link's rotation. */
export async function changeMinion(
  master: Master,
  id: string,
  change: (minion: Minion, moment: Moment) => Minion | undefined,
): Promise<boolean> {
  let next: Minion | undefined;
  let stored = await master.store.update(minions, { id }, (minion) => {
    next = minion && change(minion, { now: master.now(), salt: randomId(master) });
    return next;
  });
  if (stored?.item.chores.length && !stored.item.work) {
    await takeStep(master, choresTask, stored);
    stored = await master.store.get(minions, { id });
  }
  // The step may have failed, or be another worker's, or be left over from a call that was cut short.
  if (stored) await oweRotations(master, stored.item);
  return next !== undefined;
}

/** The key is named by its fingerprint, so one that took its place since the operator looked is left alone. */
export async function changeKey(
  master: Master,
  act: KeyAct,
  { id, finger }: Pick<ListedKey, 'id' | 'finger'>,
  decider: Decider,
): Promise<boolean> {
  const done = await changeMinion(master, id, (minion, moment) => changed(minion, act, finger, decider, moment));
  if (done) master.log.info('key changed', { id, act, by: decider.by });
  return done;
}
