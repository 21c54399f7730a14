import type { ReapingConfig } from '../config/config.ts';
import { scheduleConsulWork } from '../consul/schedule.ts';
import { callMinions } from '../delivery/roll-call.ts';
import { Unavailable } from '../errors.ts';
import { fireEvent } from '../events/fire.ts';
import { type Minion, minions } from '../keys/minion.ts';
import { reaped } from '../keys/transitions.ts';
import { ring } from '../links/doorbell.ts';
import { type Link, listRelays } from '../links/link.ts';
import { type Master, randomId } from '../master.ts';
import { chunks, inParallel } from '../parallel.ts';
import { currentConfig } from '../releases/current.ts';
import type { Stored } from '../store/store.ts';
import { SECOND } from '../time.ts';
import { prompt } from '../work/prompt.ts';
import {
  asReported,
  type Circumstances,
  graceMs,
  type Judged,
  judge,
  massSilence,
  probed,
  tombstoneMs,
} from './policy.ts';
import { afterRound, afterTick, type Watch, watches } from './watch.ts';

/** A pass stops here, inside the time limit of either function that runs it, and the next one carries on. */
const PASS_MS = 20 * SECOND;

export interface Pass {
  /** Each accepted minion, with what was done to it or would be. */
  minions: { id: string; action: 'keep' | 'probe' | 'remove'; reason: string }[];
  paused: Watch['paused'];
}

export function circumstancesOf(
  master: Master,
  reaping: ReapingConfig,
  watch: Watch,
  relays: readonly Link[],
): Circumstances {
  return {
    reaping,
    watch,
    relays: new Map(relays.map((link) => [link.id, link])),
    tickMs: master.tickMs,
    now: master.now(),
  };
}

/** The watch as it would be if a tick came now. */
export async function currentWatch(master: Master, reaping: ReapingConfig): Promise<Watch> {
  return afterTick((await master.store.get(watches, {}))?.item, reaping, master.tickMs, master.now());
}

async function changeWatch(master: Master, reaping: ReapingConfig, change: (watch: Watch) => Watch): Promise<Watch> {
  const next = (watch: Watch | undefined): Watch => change(afterTick(watch, reaping, master.tickMs, master.now()));
  return (await master.store.update(watches, {}, next))?.item as Watch;
}

/** One run of the schedule. */
export async function tickReaper(master: Master): Promise<void> {
  const config = await currentConfig(master);
  const { reaping } = config;
  let paused = false;
  // A tick at which no minion could have got through leaves a gap, which the next good one records as an outage.
  if (reaping && (await master.isReachable())) {
    const watch = await changeWatch(master, reaping, (same) => same);
    const isDue = master.now() - (watch.passAt ?? 0) >= reaping.everyMs - master.tickMs / 2;
    paused = (isDue ? await runPass(master, reaping, true) : watch).paused !== undefined;
  } else if (reaping) {
    master.log.warn('the reaper cannot reach the API, so it reaps nothing');
    return;
  }
  master.metric('ReaperPaused', paused ? 1 : 0);
  master.metric('ReaperRuns', 1);
  await scheduleConsulWork(master, config);
}

/** `saltern reap`. */
export async function reapNow(
  master: Master,
  reaping: ReapingConfig,
  { dryRun, confirm }: { dryRun: boolean; confirm: boolean },
): Promise<Pass> {
  const confirmed = (watch: Watch): Watch =>
    confirm && watch.paused ? { ...watch, paused: undefined, confirmedAt: master.now() } : watch;
  if (dryRun) {
    const [watch, relays] = await Promise.all([currentWatch(master, reaping), listRelays(master)]);
    const circumstances = circumstancesOf(master, reaping, confirmed(watch), relays);
    const fleet = await judgeFleet(master, circumstances);
    return report(fleet, pauseFor(fleet, circumstances));
  }
  if (!(await master.isReachable()))
    throw new Unavailable('the master cannot reach its own API, so silence proves nothing now');
  await changeWatch(master, reaping, confirmed);
  return runPass(master, reaping, false);
}

type Entry = Judged & { stored: Stored<Minion> };

async function judgeFleet(master: Master, circumstances: Circumstances): Promise<Entry[]> {
  const accepted = (await master.store.queryShards(minions)).filter(({ item }) => item.state === 'accepted');
  return accepted.map((stored) => ({ stored, minion: stored.item, verdict: judge(stored.item, circumstances) }));
}

function pauseFor(fleet: readonly Judged[], circumstances: Circumstances): Watch['paused'] {
  const reason = massSilence(fleet, circumstances);
  return circumstances.watch.paused ?? (reason === undefined ? undefined : { since: circumstances.now, reason });
}

function report(fleet: readonly Judged[], paused: Watch['paused']): Pass {
  const lines = fleet.map(({ minion: { id }, verdict }) => ({ id, ...asReported(verdict, paused) }));
  return { minions: lines.sort((a, b) => (a.id < b.id ? -1 : 1)), paused };
}

async function runPass(master: Master, reaping: ReapingConfig, isScheduled: boolean): Promise<Pass> {
  const endAt = master.now() + PASS_MS;
  const relays = await listRelays(master);
  // Only the schedule asks the relays for a sign of life, so that two passes in a row do not take one for down.
  const watch = await changeWatch(master, reaping, (before) =>
    isScheduled ? afterRound(before, relays, reaping, master.now()) : before,
  );
  if (isScheduled) await inParallel(relays, (relay) => ring(master, relay));
  const circumstances = circumstancesOf(master, reaping, watch, relays);
  const fleet = await judgeFleet(master, circumstances);

  const paused = pauseFor(fleet, circumstances);
  if (paused && !watch.paused) {
    await changeWatch(master, reaping, (before) => ({ ...before, paused }));
    master.log.error('reaping paused', { reason: paused.reason });
    await fireEvent(master, { tag: 'saltern/reaper/paused', data: { reason: paused.reason } });
  }

  const isProbed = ({ minion, verdict: { action } }: Entry): boolean =>
    action === 'probe' ||
    (action === 'remove' &&
      paused !== undefined &&
      circumstances.now - (minion.probes.at(-1) ?? 0) >= graceMs(reaping));
  const removals = paused ? [] : fleet.filter(({ verdict }) => verdict.action === 'remove');
  const probes = fleet.filter(isProbed).sort((a, b) => (a.minion.probes.at(-1) ?? 0) - (b.minion.probes.at(-1) ?? 0));
  for (const batch of chunks([...removals, ...probes], 250)) {
    if (master.now() >= endAt) break;
    await inParallel(
      batch.filter((entry) => !isProbed(entry)),
      (entry) => remove(master, reaping, entry),
    );
    await probe(master, reaping, batch.filter(isProbed));
  }
  return report(fleet, paused);
}

/** On condition that the record, and so its last proof of life, is still the one that was judged. */
async function remove(master: Master, reaping: ReapingConfig, entry: Entry): Promise<void> {
  const next = reaped(entry.minion, reaping.action, tombstoneMs(reaping), {
    now: master.now(),
    salt: randomId(master),
  });
  if (await master.store.replace(minions, entry.stored, next)) {
    master.log.info('minion reaped', { id: next.id, reason: entry.verdict.reason });
    await prompt(master, minions, next);
  } else entry.verdict = { action: 'keep', reason: 'heard from during this pass', suspect: false };
}

/** A probe is recorded only once it is in the mail. An answer that came first has changed the record, and so stands. */
async function probe(master: Master, reaping: ReapingConfig, entries: readonly Entry[]): Promise<void> {
  const now = master.now();
  const until = now + reaping.afterMs;
  await callMinions(
    master,
    entries.map(({ minion }) => ({ minion, until, everywhere: !minion.route || minion.probes.length > 0 })),
  );
  await inParallel(entries, ({ stored }) => master.store.replace(minions, stored, probed(stored.item, now)));
}
