import * as z from 'zod';
import { parseAttemptJid } from '../../salt/jid.ts';
import { listOf } from '../../salt/value.ts';
import { unpack } from '../../salt/wire/msgpack.ts';
import { Refusal } from '../errors.ts';
import { isValidId } from '../keys/minion.ts';
import type { Master } from '../master.ts';
import { type Actions, action } from '../operator/action.ts';
import { chunks, inParallel } from '../parallel.ts';
import { currentConfig } from '../releases/current.ts';
import { unstashPacked } from '../store/stash.ts';
import { cancelJob, unknownJob } from './cancel.ts';
import { jobs } from './job.ts';
import { publishJob } from './publish.ts';
import { idsOf } from './records.ts';
import { type Target, targets } from './target.ts';
import { resolveTarget, targetSchema } from './targeting.ts';
import { type AttemptView, viewAttempt, viewJob, viewUnrecorded, viewUnstarted } from './views.ts';

/** A retry's jid stands for its job. */
const jid = z.string().transform((text) => {
  const parsed = parseAttemptJid(text);
  if (!parsed) throw new Refusal(`${JSON.stringify(text.slice(0, 40))} is not a jid, which has 20 digits`);
  return parsed.jid;
});

const MAX_RESULT_BYTES = 32 * 1024 * 1024;

async function viewWithEarlier(master: Master, target: Target): Promise<AttemptView & { earlier: AttemptView[] }> {
  const keys = Array.from({ length: target.attempt - 1 }, (_, n) => ({
    jid: target.jid,
    id: target.id,
    earlier: n + 1,
  }));
  const kept = (await master.store.getMany(targets, keys)).flatMap((stored) => stored?.item ?? []);
  return {
    ...(await viewAttempt(master, target)),
    earlier: await inParallel(kept, (item) => viewAttempt(master, item)),
  };
}

export const jobActions = {
  /** `arg` is a packed list. With `once`, any random text, the call can be repeated. No `jid` means no minion matched. */
  'run/publish': action(
    z.object({
      target: targetSchema,
      fun: z.string(),
      arg: z.instanceof(Uint8Array),
      deadlineMs: z.number().positive().optional(),
      retries: z.int().min(0).optional(),
      waitOnlineMs: z.number().positive().optional(),
      batch: z
        .union([z.int().min(1), z.string().regex(/^(\d+|\d*\.?\d+%)$/, 'a batch is a number or a share, such as 10%')])
        .optional(),
      maxErrors: z.int().min(0).optional(),
      once: z.string().max(100).optional(),
    }),
    (master, { arg, once, ...job }, user) =>
      publishJob(master, { ...job, arg: listOf(unpack(arg)), user, once: once && `${user} ${once}` }),
  ),

  'run/cancel': action(z.object({ jid }), async (master, input, caller) => ({
    cancelled: await cancelJob(master, input.jid, caller),
  })),

  'read/targets': action(z.object({ target: targetSchema }), async (master, { target }) => {
    const { ids, missing } = await resolveTarget(master, await currentConfig(master), target);
    return { minions: ids, missing };
  }),

  /** The newest first. */
  'read/jobs': action(z.object({ limit: z.int().min(1).max(1000).default(50) }), async (master, { limit }) => {
    // Expired jobs that still linger in the table are older than the live ones, or nearly so.
    const found = await master.store.queryShards(jobs, { descending: true, limit });
    const newest = found.map(({ item }) => item).sort((a, b) => (a.jid < b.jid ? 1 : -1));
    return { jobs: newest.slice(0, limit).map(viewJob) };
  }),

  'read/job': action(z.object({ jid }), async (master, input) => {
    const job = (await master.store.get(jobs, input))?.item;
    if (!job) throw unknownJob(input.jid);
    return { ...viewJob(job), arg: await unstashPacked(master, job.arg), minions: await idsOf(master, job) };
  }),

  /**
   * Where these minions stand in a job, each with its `earlier` attempts. To follow a job, ask again for those that are
   * not `final`. When the returns are very large, the reply covers only the first of `ids`.
   */
  'read/results': action(
    z.object({ jid, ids: z.array(z.string().refine(isValidId)).max(1000) }),
    async (master, input) => {
      // The job is read first: if it was finished then, no target can still be to come.
      const isFinished = (await master.store.get(jobs, input))?.item.expiresAt !== undefined;
      const viewMissing = isFinished ? viewUnrecorded : viewUnstarted;
      const found = await master.store.getMany(
        targets,
        input.ids.map((id) => ({ jid: input.jid, id })),
      );
      const results: (AttemptView & { earlier: AttemptView[] })[] = [];
      let bytes = 0;
      for (const batch of chunks([...input.ids.entries()], 8)) {
        if (bytes > MAX_RESULT_BYTES) break;
        const views = await inParallel(batch, async ([n, id]) => {
          const target = found[n]?.item;
          return target ? viewWithEarlier(master, target) : { ...viewMissing(input.jid, id), earlier: [] };
        });
        results.push(...views);
        for (const view of views.flatMap((one) => [one, ...one.earlier])) bytes += view.result?.return.length ?? 0;
      }
      return { results };
    },
  ),
} satisfies Actions;
