/** The reaper's own decisions, on a model of a fleet and of all that can come between it and its master. */
import { expect, test } from 'vitest';
import { blankMinion, type Minion } from '../../../lib/master/keys/minion.ts';
import { proved } from '../../../lib/master/keys/proof.ts';
import { needsRotation, resalted } from '../../../lib/master/keys/rotation.ts';
import { accepted } from '../../../lib/master/keys/transitions.ts';
import { judge, massSilence, probed } from '../../../lib/master/reaping/policy.ts';
import { afterRound, afterTick, type Watch } from '../../../lib/master/reaping/watch.ts';
import { DAY, HOUR, MINUTE } from '../../../lib/master/time.ts';
import { seeded } from '../../support/fake-master.ts';

const START = Date.UTC(2026, 0, 1);
const TICK = HOUR;
const reaping = { afterMs: 3 * DAY, everyMs: TICK, maxShare: 0.2, action: 'delete' } as const;

function simulate(seed: number) {
  const random = seeded(seed);
  const chance = (perDay: number) => random() < (perDay * TICK) / DAY;
  const relays = Array.from({ length: 4 }, (_, n) => ({
    id: `relay${n}`,
    keyAt: START,
    enrolledAt: START,
    claimedAt: START,
    downUntil: 0,
  }));
  const hosts = Array.from({ length: 1000 }, (_, n) => {
    const relay = relays[n % 5];
    const key = { pem: `key${n}`, at: START, token: relay?.id ?? 'connectors' };
    const record: Minion | undefined = accepted(
      blankMinion(`m${n}`, { now: START, salt: '' }),
      key,
      { by: '', operator: true },
      START,
    );
    return {
      relay,
      record,
      pem: key.pem,
      diedAt: Number.POSITIVE_INFINITY,
      awayUntil: 0,
      busy: n % 3 === 0,
      reachableAt: START,
    };
  });
  const hear = (host, now) => {
    host.record = proved(
      host.record,
      { pem: host.pem, protocol: 3, link: host.relay?.id ?? 'own', subscribed: true, precisionMs: 5 * MINUTE },
      now,
    );
  };
  for (const host of hosts) hear(host, START);

  const seen = { removed: 0, outages: 0, pauses: 0, wrong: [] as string[] };
  let watch: Watch | undefined;
  let masterDownUntil = 0;
  let now = START;
  for (; now < START + 30 * DAY; now += TICK) {
    // The last ten days are calm, so that every death has time to be dealt with.
    const stormy = now < START + 20 * DAY;
    if (stormy && chance(0.15)) {
      masterDownUntil = now + random() * (now < START + 10 * DAY ? 5 * DAY : DAY);
      seen.outages++;
    }
    for (const relay of relays) {
      if (stormy && relay.downUntil <= now && chance(0.04))
        relay.downUntil = Math.min(now + random() * 4 * DAY, START + 21 * DAY);
      if (chance(1)) relay.keyAt = now;
    }
    // A whole site is lost on the twelfth day.
    if (now === START + 12 * DAY)
      for (const host of hosts) if (host.relay === relays[0]) host.diedAt = Math.min(host.diedAt, now);
    for (const host of hosts) {
      if (stormy && chance(0.002)) host.diedAt = Math.min(host.diedAt, now);
      // A restart or a partition, shorter than `after`.
      if (stormy && now - host.awayUntil > 2 * DAY && chance(0.03))
        host.awayUntil = now + random() * (random() < 0.5 ? HOUR : 1.5 * DAY);
    }
    if (now < masterDownUntil) continue;

    const isReachable = (host) => host.diedAt > now && host.awayUntil <= now && (host.relay?.downUntil ?? 0) <= now;
    watch = afterRound(afterTick(watch, reaping, TICK, now), relays as never, reaping, now);
    for (const relay of relays) if (relay.downUntil <= now) relay.claimedAt = now;
    const fleet = hosts.filter(({ record }) => record);
    for (const host of fleet) {
      if (needsRotation(host.record, DAY, now)) host.record = resalted(host.record, '', now - TICK / 2);
      // It has work to do, or has just subscribed again while the master expects it.
      if (isReachable(host) && ((host.busy && chance(4)) || host.record.probes.length > 0)) hear(host, now);
    }

    const circumstances = {
      reaping,
      watch,
      relays: new Map(relays.map((relay) => [relay.id, relay as never])),
      tickMs: TICK,
      now,
    };
    const judged = fleet.map((host) => ({ host, minion: host.record, verdict: judge(host.record, circumstances) }));
    const reason = watch.paused ? undefined : massSilence(judged, circumstances);
    if (reason) {
      watch.paused = { since: now, reason };
      seen.pauses++;
    }
    for (const { host, verdict } of judged) {
      if (verdict.action === 'remove' && !watch.paused) {
        if (host.diedAt > now) seen.wrong.push(`${host.record.id} on day ${(now - START) / DAY}: ${verdict.reason}`);
        host.record = undefined;
        seen.removed++;
      } else if (verdict.action !== 'keep') {
        host.record = probed(host.record, now);
        if (isReachable(host)) hear(host, now);
      }
    }
    // On odd seeds, an operator looks in after two days.
    if (seed % 2 && watch.paused && now - watch.paused.since > 2 * DAY)
      watch = { ...watch, paused: undefined, confirmedAt: now };
  }
  return {
    ...seen,
    paused: watch.paused !== undefined,
    deadLeft: hosts.filter(({ record, diedAt }) => record && diedAt < now).length,
  };
}

test.each([1, 2, 3])(
  '1,000 minions over 30 days: no live one is removed, and every dead one is or waits behind a pause (seed %d)',
  (seed) => {
    const { wrong, removed, outages, pauses, paused, deadLeft } = simulate(seed);
    expect(wrong).toEqual([]);
    expect([outages > 0, removed > 0, pauses > 0]).toEqual([true, true, true]);
    expect({ paused, hasDeadLeft: deadLeft > 0 }).toEqual(
      seed % 2 ? { paused: false, hasDeadLeft: false } : { paused: true, hasDeadLeft: true },
    );
  },
  120_000,
);
