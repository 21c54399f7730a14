/** What a request that unsealed and verified changes in its minion's record. */
import { MINUTE } from '../time.ts';
import { type Chore, type Minion, type PresentedKey, withChores } from './minion.ts';
import { accepted, keyEvent } from './transitions.ts';

const CANDIDATE_MS = 10 * MINUTE;
/** Long enough for a boot that lost a race to finish its requests. */
const DISPLACED_MS = MINUTE;
const MAX_DISPLACED = 3;
const CONFLICT_FLIPS = 3;
const CONFLICT_WINDOW_MS = 10 * MINUTE;

export function liveCandidates(minion: Minion, now: number): PresentedKey[] {
  return minion.candidates.filter(({ at }) => now - at < CANDIDATE_MS);
}

export function liveDisplaced(minion: Minion, now: number): PresentedKey[] {
  return minion.displaced.filter(({ at }) => now - at < DISPLACED_MS);
}

/** The keys that may speak for this minion now, the likeliest first. */
export function usableKeys(minion: Minion, now: number): PresentedKey[] {
  const own = minion.key && (minion.state === 'accepted' || minion.state === 'reaped') ? [minion.key] : [];
  return [...own, ...liveCandidates(minion, now), ...liveDisplaced(minion, now)];
}

export interface Proof {
  pem: string;
  protocol: number;
  link: string;
  /** Whether a publish on that link would reach anybody. */
  subscribed: boolean;
  /** The recorded time of life may be this stale, which spares a write for most requests. */
  precisionMs: number;
}

function promoted(minion: Minion, candidate: PresentedKey, now: number): Minion {
  const decider = { by: 'open_mode', operator: false };
  const candidates = minion.candidates.filter((other) => other !== candidate);
  const next = { ...accepted(minion, candidate, decider, now), candidates };
  const chores: Chore[] = [keyEvent(minion, 'accept', decider, now)];
  if (minion.state !== 'accepted' || !minion.key) return withChores(next, now, ...chores);

  const flips = [...minion.flips.filter((at) => now - at < CONFLICT_WINDOW_MS), now];
  const conflict = flips.length >= CONFLICT_FLIPS;
  if (conflict) {
    const data = { id: minion.id, flips: flips.length };
    chores.push({ do: 'announce', tag: `saltern/key/${minion.id}/conflict`, data, at: now, depth: 0 });
  }
  const displaced = [...liveDisplaced(minion, now), { ...minion.key, at: now }].slice(-MAX_DISPLACED);
  return withChores(
    { ...next, incarnation: minion.incarnation, displaced, flips: conflict ? [] : flips },
    now,
    ...chores,
  );
}

function revived(minion: Minion, key: PresentedKey, now: number): Minion {
  const next = accepted(minion, key, minion.decided ?? { by: 'tombstone', operator: false }, now);
  return withChores(next, now, keyEvent(minion, 'accept', { by: 'tombstone', operator: false }, now), {
    do: 'refresh',
  });
}

/** The same object if nothing has to be written; `undefined` if the key may no longer speak for this minion. */
export function proved(minion: Minion, proof: Proof, now: number): Minion | undefined {
  const key = usableKeys(minion, now).find(({ pem }) => pem === proof.pem);
  if (!key) return undefined;
  if (minion.displaced.includes(key)) return minion;

  let next = minion;
  if (key !== minion.key) next = promoted(minion, key, now);
  else if (minion.state === 'reaped') next = revived(minion, key, now);

  const route = proof.subscribed ? proof.link : next.route;
  const isCurrent =
    next === minion &&
    route === minion.route &&
    proof.protocol === minion.protocol &&
    minion.probes.length === 0 &&
    minion.seenAt !== undefined &&
    minion.seenAt >= minion.saltAt &&
    now - minion.seenAt < proof.precisionMs;
  return isCurrent
    ? minion
    : { ...next, route, protocol: proof.protocol, seenAt: now, probes: [], questionedAt: undefined };
}
