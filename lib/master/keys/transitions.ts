/** The changes of a key's state, each with the chores that must follow it. */
import type { Urgency } from '../links/link.ts';
import {
  type Chore,
  digestOf,
  KEYLESS_LIFETIME_MS,
  type Minion,
  type Moment,
  type PresentedKey,
  withChores,
} from './minion.ts';

export interface Decider {
  by: string;
  operator: boolean;
  /** How many reactions led to this. */
  depth?: number;
}

export function keyEvent(minion: Minion, act: string, { by, depth = 0 }: Decider, at: number): Chore {
  return { do: 'announce', tag: 'salt/key', data: { result: true, act, id: minion.id, user: by }, at, depth };
}

function entered(minion: Minion, state: Minion['state'], { by, operator }: Decider, now: number): Minion {
  const unprobed = { probes: [], questionedAt: undefined };
  return { ...minion, ...unprobed, state, since: now, decided: { by, operator }, expiresAt: undefined };
}

/** Whatever the minion could do with its present key, it no longer can. */
function cutOff(minion: Minion, urgency: Urgency, { now, salt }: Moment, keepData = false): Minion {
  const chores: Chore[] = [];
  const wasServed = minion.state === 'accepted' || minion.state === 'reaped' || minion.candidates.length > 0;
  if (wasServed && minion.links.length > 0) chores.push({ do: 'rotate', links: minion.links, urgency });
  if (minion.state === 'accepted' && minion.incarnation) {
    chores.push({ do: 'retire', incarnation: minion.incarnation, at: now, keepData });
  }
  return withChores({ ...minion, candidates: [], displaced: [], salt, saltAt: now }, now, ...chores);
}

const MAX_DENIED = 4;

export function withDenied(minion: Minion, key: PresentedKey): Minion {
  return { ...minion, denied: [...minion.denied, key].slice(-MAX_DENIED) };
}

export function pending(minion: Minion, key: PresentedKey, now: number): Minion {
  const denied = minion.denied.filter(({ pem }) => pem !== key.pem);
  return { ...entered(minion, 'pending', { by: 'sign-in', operator: false }, now), key, denied };
}

/** A key that is accepted again is the same incarnation, which stops its retirement. */
export function accepted(minion: Minion, key: PresentedKey, decider: Decider, now: number): Minion {
  const same = minion.state === 'reaped' && minion.key?.pem === key.pem;
  return {
    ...entered(minion, 'accepted', decider, now),
    key,
    incarnation: same ? minion.incarnation : digestOf(key.pem),
    denied: minion.denied.filter(({ pem }) => pem !== key.pem),
    ...(!same && { route: undefined, seenAt: undefined, protocol: undefined }),
  };
}

export function acceptedByOperator(minion: Minion, key: PresentedKey, decider: Decider, moment: Moment): Minion {
  const next = accepted(cutOff(minion, 'urgent', moment), key, decider, moment.now);
  // A minion that stayed subscribed runs the jobs that it kept meanwhile, however old, unless their key has changed.
  const rotation: Chore[] = minion.links.length > 0 ? [{ do: 'rotate', links: minion.links, urgency: 'now' }] : [];
  return withChores(next, moment.now, ...rotation, keyEvent(minion, 'accept', decider, moment.now));
}

export function rejected(minion: Minion, key: PresentedKey, decider: Decider, moment: Moment): Minion {
  const next = entered(
    cutOff(minion, decider.operator ? 'urgent' : 'routine', moment),
    'rejected',
    decider,
    moment.now,
  );
  return { ...next, key, denied: minion.denied.filter(({ pem }) => pem !== key.pem) };
}

export function deleted(minion: Minion, decider: Decider, moment: Moment, keepData = false): Minion {
  const { now } = moment;
  const next = entered(cutOff(minion, 'urgent', moment, keepData), 'none', decider, now);
  return withChores(
    { ...next, key: undefined, held: undefined, route: undefined, expiresAt: now + KEYLESS_LIFETIME_MS },
    now,
    keyEvent(minion, 'delete', decider, now),
  );
}

export const REAPER: Decider = { by: 'reaper', operator: false };

export function reaped(minion: Minion, action: 'delete' | 'reject', tombstoneMs: number, moment: Moment): Minion {
  const { now } = moment;
  const next: Minion =
    action === 'reject' && minion.key
      ? rejected(minion, minion.key, REAPER, moment)
      : // The tombstone keeps `decided`, so a key that an operator accepted comes back as one.
        { ...cutOff(minion, 'routine', moment), state: 'reaped', since: now, expiresAt: now + tombstoneMs };
  return withChores(next, now, keyEvent(minion, action, REAPER, now));
}
