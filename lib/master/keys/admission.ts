/** What a sign-in gets. `_auth` proves nothing about its sender, so nothing here displaces an accepted key. */
import { compileRegex } from '../../salt/python/regex.ts';
import { str } from '../../salt/python/text.ts';
import { fnmatch } from '../../salt/targeting/glob.ts';
import type { Dict } from '../../salt/value.ts';
import type { KeysConfig, Scope } from '../config/config.ts';
import type { Link } from '../links/link.ts';
import { digestOf, KEYLESS_LIFETIME_MS, type Minion, type Moment, type PresentedKey, withChores } from './minion.ts';
import { liveCandidates, liveDisplaced } from './proof.ts';
import { accepted, pending, rejected, withDenied } from './transitions.ts';

const MAX_CANDIDATES = 4;
const MAX_LINKS = 16;

export interface SignIn {
  minion: Minion;
  key: PresentedKey;
  grains: Dict;
  link: Link;
}

export interface Admission {
  /** As `salt/auth` names it. A denied key is told "pending", so that a rebuilt host waits and does not exit. */
  act: 'accept' | 'pend' | 'denied' | 'reject';
  /** The same object if nothing has to be written. */
  minion: Minion;
  /** The policy that let a new key in. */
  policy?: string;
}

export function inScope(scopes: true | readonly Scope[], id: string, token: string): boolean {
  if (scopes === true) return true;
  return scopes.some(
    ({ ids, tokens }) => (ids?.some((glob) => fnmatch(id, glob)) ?? true) && (tokens?.includes(token) ?? true),
  );
}

/** A line of an autosign or autoreject file is an id, a glob or a regular expression. */
function isListed(lines: readonly string[], id: string): boolean {
  return lines.some((line) => {
    if (line === id || fnmatch(id, line)) return true;
    try {
      return compileRegex(`\\A${line}\\Z`).test(id);
    } catch {
      // A glob such as `*.example.com` is no regular expression.
      return false;
    }
  });
}

/** A connector serves one host, so its token buys one minion. */
function mayUsePolicy({ link, minion, key }: SignIn): boolean {
  if (!link.admitted) return true;
  return link.admitted.id === minion.id && (!link.oneKey || link.admitted.key === digestOf(key.pem));
}

function autosignPolicy({ minion: { id }, link, grains }: SignIn, config: KeysConfig): string | undefined {
  if (inScope(config.autoAccept, id, link.token)) return 'auto_accept';
  if (!inScope(config.autosignScopes, id, link.token)) return undefined;
  if (isListed(config.autosign, id)) return 'autosign_file';
  const vouched = config.autosignGrains.some(
    ({ grain, values }) => grains.has(grain) && values.includes(str(grains.get(grain) ?? null)),
  );
  return vouched ? 'autosign_grains' : undefined;
}

function isOpen({ minion, link }: SignIn, config: KeysConfig): boolean {
  if (config.openMode === true) return true;
  const settled = minion.state === 'accepted' || minion.state === 'rejected';
  if (settled && minion.decided?.operator) return false;
  return inScope(config.openMode, minion.id, link.token) && !isListed(config.autoreject, minion.id);
}

/** Deleting the minion has to rotate this link. One that drops off the list rotates now, as it would be missed then. */
function keyedBy(minion: Minion, link: string, now: number): Minion {
  if (minion.links.includes(link)) return minion;
  const links = [...minion.links, link];
  const dropped = links.splice(0, links.length - MAX_LINKS);
  const next = { ...minion, links };
  return dropped.length === 0 ? next : withChores(next, now, { do: 'rotate', links: dropped, urgency: 'urgent' });
}

export function admit(signIn: SignIn, config: KeysConfig, moment: Moment): Admission {
  const { minion, key, link } = signIn;
  const { now } = moment;
  const isSame = ({ pem }: PresentedKey): boolean => pem === key.pem;
  const holdsKey = minion.key !== undefined && isSame(minion.key);
  const accept = (next: Minion, policy?: string): Admission => ({
    act: 'accept',
    minion: keyedBy(next, link.id, now),
    ...(policy && { policy }),
  });
  const deny = (): Admission => ({
    act: 'denied',
    minion: minion.denied.some(isSame) ? minion : withDenied(minion, key),
  });

  if (holdsKey && (minion.state === 'accepted' || minion.state === 'reaped')) return accept(minion);

  const mayUse = mayUsePolicy(signIn);
  if (mayUse && isOpen(signIn, config)) {
    const candidates = liveCandidates(minion, now);
    if (candidates.some(isSame) || liveDisplaced(minion, now).some(isSame)) return accept(minion);
    const lifetime = minion.state === 'none' && { expiresAt: now + KEYLESS_LIFETIME_MS };
    return accept({ ...minion, ...lifetime, candidates: [...candidates, key].slice(-MAX_CANDIDATES) }, 'open_mode');
  }

  if (minion.state === 'rejected') return { act: 'reject', minion };
  if (minion.state === 'accepted') return deny();
  if (isListed(config.autoreject, minion.id)) {
    return { act: 'reject', minion: rejected(minion, key, { by: 'autoreject_file', operator: false }, moment) };
  }
  // Anybody may claim a reaped id, and must not end the real minion's way back by that.
  if (minion.state === 'reaped') return { ...deny(), act: 'pend' };
  if (minion.state === 'pending' && !holdsKey) return deny();

  const policy = mayUse && autosignPolicy(signIn, config);
  if (policy) return accept(accepted(minion, key, { by: policy, operator: false }, now), policy);
  return { act: 'pend', minion: holdsKey ? minion : pending(minion, key, now) };
}
