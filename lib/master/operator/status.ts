import * as z from 'zod';
import { QUEUES } from '../../manifest.ts';
import { fingerprint } from '../../salt/wire/rsa.ts';
import { checkConsul } from '../consul/status.ts';
import { findMasterKey } from '../keys/master-key.ts';
import { ring } from '../links/doorbell.ts';
import { listRelays } from '../links/link.ts';
import { type Master, messageOf } from '../master.ts';
import { inParallel } from '../parallel.ts';
import { watches } from '../reaping/watch.ts';
import { currentConfig, currentRelease } from '../releases/current.ts';
import { formatDuration, MINUTE, SECOND } from '../time.ts';
import { checkVault } from '../vault/status.ts';
import { listNotices } from '../work/notices.ts';
import { REACTOR_TASKS } from '../work/reactor-tasks.ts';
import { RETRIES_TASKS } from '../work/retries-tasks.ts';
import { backlogMs, dueWork, failedWork, lastSweptAt, settleFailed } from '../work/sweep.ts';
import { taskFor } from '../work/worker.ts';
import { type Actions, action, type Check } from './action.ts';

const TASKS = [...REACTOR_TASKS, ...RETRIES_TASKS];

const MAX_BACKLOG_MS = 5 * MINUTE;

type Finding = Omit<Check, 'name'>;

const CHECKS: Record<string, (master: Master) => Promise<Finding | Check[]>> = {
  async api(master) {
    const ok = await master.isReachable();
    return {
      ok,
      detail: ok ? 'sign-ins, requests and claims get through' : 'the auth, minion or link function does not answer',
    };
  },
  async release(master) {
    const { id } = await currentRelease(master);
    return id ? { ok: true, detail: id } : { ok: false, detail: 'nothing has been pushed; run `saltern push DIR`' };
  },
  async 'master key'(master) {
    const key = await findMasterKey(master);
    return key
      ? { ok: true, detail: fingerprint(key.publicPem) }
      : { ok: false, detail: 'none yet; `push` or `import` gives it one' };
  },
  async bucket(master) {
    await master.bucket.list('releases/', 1);
    return { ok: true, detail: 'readable' };
  },
  async schedule(master) {
    const at = await lastSweptAt(master);
    if (at === undefined) return { ok: false, detail: 'the sweep has not run yet' };
    const ago = master.now() - at;
    return { ok: ago <= 3 * master.tickMs + 10 * SECOND, detail: `the sweep last ran ${formatDuration(ago)} ago` };
  },
  queues: (master) =>
    inParallel(QUEUES, async (queue) => {
      const due = await dueWork(master, queue, master.now());
      const waited = await backlogMs(master, due);
      const detail = waited < SECOND ? 'no backlog' : `${due.length} due, the oldest for ${formatDuration(waited)}`;
      return { name: `${queue} queue`, ok: waited < MAX_BACKLOG_MS, detail };
    }),
  async reaper(master) {
    const { reaping } = await currentConfig(master);
    if (!reaping) return { ok: true, detail: 'off' };
    const paused = (await master.store.get(watches, {}))?.item.paused;
    if (paused)
      return { ok: false, detail: `paused: ${paused.reason}; see \`saltern reap --dry-run\`, then --confirm` };
    return { ok: true, detail: `removes minions after ${formatDuration(reaping.afterMs)} of silence` };
  },
  // A relay that has been taken out of service is no fault of the master, so one that is down is only reported.
  relays: async (master) =>
    inParallel(await listRelays(master), async (relay) => {
      const lastAt = relay.claimedAt ?? relay.enrolledAt;
      const detail = (await ring(master, relay))
        ? `connected, with ${relay.subscribers} ${relay.subscribers === 1 ? 'subscriber' : 'subscribers'} at its last claim`
        : `not connected; last heard from ${formatDuration(master.now() - lastAt)} ago`;
      return { name: `relay ${relay.name}`, ok: true, detail };
    }),
  vault: checkVault,
  consul: checkConsul,
};

async function runChecks(master: Master): Promise<Check[]> {
  const results = await inParallel(Object.entries(CHECKS), async ([name, check]) => {
    const result = await check(master).catch((error: unknown) => ({ ok: false, detail: messageOf(error) }));
    return Array.isArray(result) ? result : [{ name, ...result }];
  });
  return results.flat();
}

export const statusActions = {
  'read/status': action(z.object({}), async (master) => {
    const [checks, failed, notices] = await Promise.all([runChecks(master), failedWork(master), listNotices(master)]);
    return {
      checks,
      failed: failed.map(({ key, stored: { item } }) => ({
        what: taskFor(TASKS, key).describe(item),
        error: item.work?.error ?? '',
        attempts: item.work?.attempts ?? 0,
        at: item.dueAt ?? 0,
      })),
      notices: notices.slice(0, 50).map(({ text, at }) => ({ text, at })),
    };
  }),

  /** With `drop`, failed reactions and retirements are given up. Other work has to be retried. */
  'push/retry': action(z.object({ drop: z.boolean().default(false) }), async (master, { drop }, by) => {
    const count = await settleFailed(master, TASKS, drop ? 'drop' : 'retry');
    master.log.info(drop ? 'failed work dropped' : 'failed work replayed', { count, by });
    return { count };
  }),
} satisfies Actions;
