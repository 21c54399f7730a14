/** What the reaper knows of the master's own health and of its relays'. */
import type { ReapingConfig } from '../config/config.ts';
import type { Link } from '../links/link.ts';
import { defineKind, type Item } from '../store/kind.ts';
import { SECOND } from '../time.ts';
import { type Span, withSpan } from './spans.ts';

export interface Watch extends Item {
  /** The last time that the master was seen to work. */
  workedAt: number;
  outages: Span[];
  /** The last pass, at which every relay was rung. */
  passAt?: number | undefined;
  relays: { link: string; outages: Span[]; isDown: boolean }[];
  paused?: { since: number; reason: string } | undefined;
  /** The minions that were being probed by then are known to be gone, and pause nothing. */
  confirmedAt?: number | undefined;
}

export const watches = defineKind<Watch, never>('reaper', () => [0, 'watch']);

/** An idle minion takes up to 14 s to subscribe again once its relay is back. */
export const RECONNECT_MS = 20 * SECOND;

/** Older outages matter only to minions that have been silent for ten times too long. */
function horizon({ afterMs }: ReapingConfig, now: number): number {
  return now - 10 * afterMs;
}

/** A missed tick is an outage, and so is all the time before the first. */
export function afterTick(watch: Watch | undefined, reaping: ReapingConfig, tickMs: number, now: number): Watch {
  if (!watch) return { workedAt: now, outages: [[0, now]], relays: [] };
  if (now - watch.workedAt <= 1.5 * tickMs + 2 * SECOND) return { ...watch, workedAt: now };
  return {
    ...watch,
    workedAt: now,
    outages: withSpan(watch.outages, [watch.workedAt, now + RECONNECT_MS], horizon(reaping, now)),
  };
}

/** A relay that is up answers a ring with a claim. */
export function afterRound(watch: Watch, relays: readonly Link[], reaping: ReapingConfig, now: number): Watch {
  const { passAt = now } = watch;
  const states = relays.map(({ id, claimedAt, enrolledAt }) => {
    const outages = watch.relays.find(({ link }) => link === id)?.outages ?? [];
    const upAt = claimedAt ?? enrolledAt;
    const isDown = upAt < passAt;
    // It may have been down for most of the time since the last pass, so a relay's outage ends with the pass that sees it up.
    const wasDown = watch.relays.some((relay) => relay.link === id && relay.isDown);
    const span: Span = [Math.min(upAt, passAt), now + RECONNECT_MS];
    return { link: id, isDown, outages: isDown || wasDown ? withSpan(outages, span, horizon(reaping, now)) : outages };
  });
  return { ...watch, passAt: now, relays: states };
}
