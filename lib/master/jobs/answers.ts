/** What the answers to errands change. An answer touches only its sender's own items. */
import { parseAttemptJid } from '../../salt/jid.ts';
import { isDict } from '../../salt/value.ts';
import { expectations, expectationsOf } from '../delivery/roll-call.ts';
import type { Master } from '../master.ts';
import { inParallel } from '../parallel.ts';
import type { MinionRequest } from '../requests/request.ts';
import { wake } from '../work/prompt.ts';
import { found, killed } from './advance.ts';
import { pages } from './job.ts';
import { takeBootAnswer } from './startup.ts';
import { type Target, targets } from './target.ts';

async function changeTarget(
  master: Master,
  id: { jid: string; id: string },
  change: (target: Target) => Target | undefined,
  wakesPage: (target: Target) => boolean,
): Promise<void> {
  const target = (await master.store.update(targets, id, (before) => before && change(before)))?.item;
  if (target && wakesPage(target)) await wake(master, 'reactor', pages.key({ jid: target.jid, number: target.page }));
}

/** The minion has answered a ping or announced its start, so the jobs that wait for it can go. */
export async function markPresent(master: Master, id: string): Promise<void> {
  await inParallel(await expectationsOf(master, id), async (stored) => {
    const { jid } = stored.item;
    const isQueued = ({ status }: Target): boolean => status === 'queued';
    const present = (target: Target) =>
      isQueued(target) ? { ...target, presentAt: master.now(), mailed: undefined } : undefined;
    if (jid) await changeTarget(master, { jid, id }, present, isQueued);
    await master.store.remove(expectations, stored);
  });
}

export async function takeAnswer(
  master: Master,
  request: MinionRequest,
  { purpose, about }: { purpose: string; about: string | undefined },
): Promise<void> {
  const { id } = request.sender;
  if (purpose === 'ping') return markPresent(master, id);
  if (purpose === 'boot') return takeBootAnswer(master, request);

  const asked = parseAttemptJid(about);
  if (!asked) return;
  const answer = request.load.get('return');
  const key = { jid: asked.jid, id };
  const isAsked = (target: Target): boolean => target.attempt === asked.attempt;
  if (purpose === 'find' && isDict(answer)) {
    const change = (target: Target) => (isAsked(target) ? found(target, answer.size > 0, master.now()) : undefined);
    await changeTarget(master, key, change, ({ missing }) => missing !== undefined && missing.at > missing.since);
  }
  // A `kill_job` that raised an error has proved nothing.
  if (purpose === 'kill' && request.load.get('success') !== false) {
    await changeTarget(
      master,
      key,
      (target) => (isAsked(target) ? killed(target, master.now()) : undefined),
      ({ wakes }) => wakes,
    );
  }
}
