import { attemptJid, OWN_RUN, parseAttemptJid } from '../../salt/jid.ts';
import { type Dict, isDict, listOf, textOf } from '../../salt/value.ts';
import { pack } from '../../salt/wire/msgpack.ts';
import { parseErrandJid } from '../delivery/mail.ts';
import { fireEvent } from '../events/fire.ts';
import type { Master } from '../master.ts';
import type { Command, MinionRequest } from '../requests/request.ts';
import { stash } from '../store/stash.ts';
import type { Stored } from '../store/store.ts';
import { stamp } from '../time.ts';
import { wake } from '../work/prompt.ts';
import { takeAnswer } from './answers.ts';
import { type Job, jobs, pages } from './job.ts';
import { createJob, readAttempt } from './records.ts';
import { ended, isEnded, newTarget, type Result, TARGET_SLACK_MS, type Target, targets } from './target.ts';

/** Half of what a link carries, so that a return above it still arrives, and keeps its status and exit code. */
export const MAX_RETURN_BYTES = 32 * 1024 * 1024;

/** Whether this return has been seen or not, its result is the first one that was stored. */
function returned(target: Target, result: Omit<Result, 'late'>): Target | undefined {
  if (target.result || target.sentAt === undefined) return undefined;
  const late = isEnded(target);
  const next = late ? target : ended(target, 'returned', undefined, result.at);
  return { ...next, result: { ...result, late }, goneAt: target.goneAt ?? result.at };
}

function asStored({ load, sender }: MinionRequest, jid: string, at: number): Dict {
  const stored: Dict = new Map(load).set('id', sender.id).set('jid', jid).set('_stamp', stamp(at));
  const bytes = pack(stored).length;
  if (bytes <= MAX_RETURN_BYTES) return stored;
  const text = `The return was not kept: it took ${Math.ceil(bytes / 2 ** 20)} MB, and the limit is ${MAX_RETURN_BYTES / 2 ** 20} MB.`;
  const kept = ['cmd', 'id', 'jid', 'fun', 'retcode', 'success', '_stamp'].filter((name) => stored.has(name));
  return new Map(kept.map((name) => [name, stored.get(name) ?? null])).set('return', text);
}

async function resultOf(master: Master, request: MinionRequest, target: Target): Promise<Omit<Result, 'late'>> {
  const at = master.now();
  const load = asStored(request, attemptJid(target.jid, target.attempt), at);
  const retcode = load.get('retcode');
  return {
    load: await stash(master, load, at + target.keepMs + TARGET_SLACK_MS),
    at,
    retcode: typeof retcode === 'number' ? retcode : 0,
    success: load.get('success') !== false,
  };
}

async function keepResult(master: Master, request: MinionRequest, first: Stored<Target>): Promise<void> {
  const { jid, id, attempt } = first.item;
  const result = first.item.result ?? (await resultOf(master, request, first.item));

  let stored: Stored<Target> | undefined = first;
  while (stored) {
    const next = returned(stored.item, result);
    const written: Stored<Target> | undefined = next ? await master.store.replace(targets, stored, next) : stored;
    stored = written ?? (await readAttempt(master, { jid, attempt }, id));
    if (written) break;
  }
  if (!stored?.item.result) return;

  // A return that comes again fires its event again, under the same key, in case the first request was cut short.
  const { result: kept, depth, wakes, page } = stored.item;
  const tag = `salt/job/${attemptJid(jid, attempt)}/ret/${id}`;
  await fireEvent(master, { tag, returnOf: { jid, attempt, id }, at: kept.at, once: tag, depth, sender: id });
  if (wakes) await wake(master, 'reactor', pages.key({ jid, number: page }));
}

/** A salt-call, a scheduled job or a start-up run gets a record of its own. */
async function keepOwnRun(master: Master, request: MinionRequest): Promise<void> {
  const { load, sender, nonce, config } = request;
  const now = master.now();
  const { keepMs } = config.jobs;
  const draft: Omit<Job, 'jid'> = {
    fun: (textOf(load.get('fun')) ?? '').slice(0, 200),
    arg: await stash(master, listOf(load.get('fun_args') ?? load.get('arg')), now + keepMs),
    argBytes: 0,
    target: { expression: [sender.id], type: 'list' },
    ids: await stash(master, [sender.id]),
    count: 1,
    user: `minion:${sender.id}`,
    depth: 0,
    createdAt: now,
    keepMs,
    retries: 0,
    mayQueue: false,
    finishedPages: [0],
    expiresAt: now + keepMs,
  };
  // A resend has a new nonce, so the run is known by its content. Only where nothing dates that does the nonce count.
  const isDated = load.has('_stamp') || (draft.fun.startsWith('state.') && isDict(load.get('return')));
  const once = `return ${sender.id} ${master.keyring.name(pack(load))} ${isDated ? '' : nonce}`;
  const job = await createJob(
    master,
    draft,
    once,
    async (next) => (await master.store.create(jobs, next)) !== undefined,
  );
  // No page watches over this target, so it is never stored without its result.
  const running: Target = { ...newTarget(job, sender.id, 0, 1, now), status: 'running', sentAt: now };
  const target = returned(running, await resultOf(master, request, running)) as Target;
  await keepResult(master, request, await master.store.ensure(targets, target));
}

export const takeReturn: Command = async (master, request) => {
  const { id } = request.sender;
  const jid = textOf(request.load.get('jid')) ?? OWN_RUN;
  const errand = parseErrandJid(jid);
  const attempt = parseAttemptJid(jid);
  const target = attempt && (await readAttempt(master, attempt, id));
  if (errand) await takeAnswer(master, request, errand);
  else if (target) await keepResult(master, request, target);
  else if (attempt && (await master.store.get(jobs, attempt))) {
    master.log.warn('return refused: its sender is no target of that job', { id, jid });
  } else await keepOwnRun(master, request);
  return { plain: null };
};
