/** Whether a minion stays. Silence starts a question, and only unanswered questions end in removal. */
import type { ReapingConfig } from '../config/config.ts';
import type { Minion } from '../keys/minion.ts';
import type { Link } from '../links/link.ts';
import { groupBy } from '../parallel.ts';
import { DAY, formatDuration, MINUTE, SECOND } from '../time.ts';
import { type Span, timeOutside, touches } from './spans.ts';
import { RECONNECT_MS, type Watch } from './watch.ts';

const PROBES_NEEDED = 3;
const PROBES_KEPT = 8;
/** A relay's downtime is excused up to this many times `after`. */
const RELAY_EXCUSE = 2;
const MIN_FOR_PAUSE = 5;

export interface Circumstances {
  reaping: ReapingConfig;
  watch: Watch;
  relays: ReadonlyMap<string, Link>;
  tickMs: number;
  now: number;
}

export interface Verdict {
  action: 'keep' | 'probe' | 'remove';
  reason: string;
  /** It has left a probe unanswered, so it counts towards a mass silence. */
  suspect: boolean;
}

/** The time that an answer may take. */
export function graceMs({ afterMs }: ReapingConfig): number {
  return Math.min(5 * MINUTE, Math.max(2 * SECOND, afterMs / 10));
}

export function tombstoneMs({ afterMs }: ReapingConfig): number {
  return Math.max(30 * DAY, 4 * afterMs);
}

export function probed(minion: Minion, now: number): Minion {
  return { ...minion, probes: [...minion.probes, now].slice(-PROBES_KEPT), questionedAt: minion.questionedAt ?? now };
}

/** The silence that counts, and the times in which an answer could not have come. */
function weigh(minion: Minion, { reaping, watch, relays, now }: Circumstances): { silentMs: number; excused: Span[] } {
  const since = minion.seenAt ?? minion.since;
  const relay = relays.get(minion.route ?? '');
  const grace = graceMs(reaping);
  const own: Span[] = [...watch.outages, [minion.saltAt, minion.saltAt + grace]];
  if (!relay) return { silentMs: timeOutside(own, since, now), excused: own };

  own.push([relay.keyAt, relay.keyAt + grace]);
  // A doorbell that has just connected may belong to a relay that restarted between two passes.
  if (relay.connection) own.push([relay.connection.at - grace, relay.connection.at + RECONNECT_MS]);
  const state = watch.relays.find(({ link }) => link === relay.id);
  const all = [...own, ...(state?.outages ?? [])];
  const beyondExcuse = timeOutside(own, since, now) - RELAY_EXCUSE * reaping.afterMs;
  const silentMs = Math.max(timeOutside(all, since, now), beyondExcuse);
  // A relay that is back gets its minions asked again, however long it was away.
  return { silentMs, excused: state?.isDown && beyondExcuse > 0 ? own : all };
}

export function judge(minion: Minion, circumstances: Circumstances): Verdict {
  const { reaping, tickMs, now } = circumstances;
  const { afterMs, everyMs } = reaping;
  if (minion.held) return { action: 'keep', reason: `held by ${minion.held.by}`, suspect: false };

  const { silentMs, excused } = weigh(minion, circumstances);
  const excusedMs = now - (minion.seenAt ?? minion.since) - silentMs;
  const quiet =
    `${minion.seenAt === undefined ? 'never heard from, for' : 'quiet for'} ${formatDuration(silentMs)} of ${formatDuration(afterMs)}` +
    (excusedMs >= Math.max(SECOND, afterMs / 100) ? ` (and ${formatDuration(excusedMs)} excused)` : '');
  // Probing starts early, so that minions which died together are all under question before the first is due.
  if (silentMs < afterMs / 3) return { action: 'keep', reason: quiet, suspect: false };

  const grace = graceMs(reaping);
  const unanswered = minion.probes.filter((at) => at + grace <= now && !touches(excused, at, at + grace));
  const suspect = unanswered.length > 0;
  const reason = `${quiet}; ${unanswered.length} ${unanswered.length === 1 ? 'probe' : 'probes'} unanswered`;
  if (touches(excused, now, now + 1)) {
    return { action: 'keep', reason: `${reason}; waiting out an outage or a rotation`, suspect };
  }

  // The last probe has to be recent, or the minion might have come back since without a word.
  const last = unanswered.at(-1) ?? 0;
  const isRecent = now - last <= 2 * grace + 2 * Math.max(everyMs, tickMs) && !touches(excused, last, now);
  const isOverdue = silentMs >= afterMs;
  if (isOverdue && isRecent && unanswered.length >= PROBES_NEEDED) return { action: 'remove', reason, suspect };
  const gap = isOverdue ? grace : Math.max(grace, afterMs / 8);
  return { action: now - (minion.probes.at(-1) ?? 0) >= gap ? 'probe' : 'keep', reason, suspect };
}

/** A verdict as an operator is told it: during a pause, a minion that is due is only probed. */
export function asReported({ action, reason }: Verdict, paused: Watch['paused']): Omit<Verdict, 'suspect'> {
  return paused && action === 'remove'
    ? { action: 'probe', reason: `${reason}; due, but reaping is paused` }
    : { action, reason };
}

export interface Judged {
  minion: Minion;
  verdict: Verdict;
}

/** Why reaping has to pause, if it has to: too many of the fleet, or of one token's minions, are silent together. */
export function massSilence(fleet: readonly Judged[], { reaping, watch }: Circumstances): string | undefined {
  const isUnexplained = ({ minion, verdict }: Judged): boolean =>
    verdict.suspect && (minion.questionedAt ?? 0) > (watch.confirmedAt ?? 0);
  const byToken = groupBy(fleet, ({ minion }) => minion.key?.token);
  const groups: [string, readonly Judged[]][] = [['minions', fleet]];
  for (const [token, group] of byToken) if (token) groups.push([`minions of the token ${token}`, group]);
  for (const [name, group] of groups) {
    const silent = group.filter(isUnexplained);
    const isMass = silent.length > MIN_FOR_PAUSE && silent.length > reaping.maxShare * group.length;
    if (isMass && silent.some(({ verdict }) => verdict.action === 'remove')) {
      return `${silent.length} of the ${group.length} ${name} are silent together`;
    }
  }
  return undefined;
}
