/** For each promise, a guard that keeps it: its text in `lib/`, and what replaces it. */
import type { Promised } from './ledger.ts';

export interface Guard {
  name: string;
  promise: Promised;
  file: string;
  text: string | RegExp;
  without: string;
}

export const GUARDS: Guard[] = [
  {
    name: 'a return is acknowledged only once it is stored',
    promise: 'returns',
    file: 'master/jobs/returns.ts',
    text: 'else if (target) await keepResult(master, request, target);',
    without: 'else if (target) await keepResult(master, request, target).catch(() => {});',
  },
  {
    name: 'the sweep prompts what is overdue',
    promise: 'events',
    file: 'master/work/sweep.ts',
    text: 'await sendPrompts(master, queue, due);',
    without: '',
  },
  {
    name: 'a late return leaves the status as it is',
    promise: 'status',
    file: 'master/jobs/returns.ts',
    text: 'const next = late ? target : ended(',
    without: 'const next = ended(',
  },
  {
    name: 'a repeated publication finds its receipt',
    promise: 'once',
    file: 'master/jobs/publish.ts',
    text: 'createJob(master, draft, once,',
    without: "createJob(master, draft, once?.startsWith('reaction') ? once : undefined,",
  },
  {
    name: 'a job that was sent is given again only to the same claim',
    promise: 'once',
    file: 'master/delivery/claim.ts',
    text: /isClaimable\(target\.item, link, claimId\)|target\.claimId === claimId/g,
    without: 'true',
  },
  {
    name: 'a retry waits until the last attempt is gone',
    promise: 'once',
    file: 'master/jobs/target.ts',
    text: 'target.sentAt === undefined && { goneAt: now }',
    without: '{ goneAt: now }',
  },
  {
    name: 'a running minion keeps its place in the batch',
    promise: 'batch',
    file: 'master/jobs/window.ts',
    text: 'window - active.length',
    without: 'window',
  },
  {
    name: "a reaction's job is named after its event and rule",
    promise: 'reactions',
    file: 'master/reactor/task.ts',
    text: '...call.job, ...common,',
    without: '...call.job, ...common, once: undefined,',
  },
  {
    name: 'a pillar source that fails is an error',
    promise: 'pillar',
    file: 'master/pillar/external.ts',
    text: 'if (failed) throw',
    without: 'if (failed) return new Map(); if (failed) throw',
  },
  {
    name: 'a silent minion is asked before it is removed',
    promise: 'reaping',
    file: 'master/reaping/policy.ts',
    text: "if (silentMs < afterMs / 3) return { action: 'keep',",
    without: "return { action: silentMs < afterMs ? 'keep' : 'remove',",
  },
  {
    name: "a deletion changes its links' publish keys",
    promise: 'deletion',
    file: 'master/keys/transitions.ts',
    text: 'if (wasServed && minion.links.length > 0)',
    without: 'if (false)',
  },
  {
    name: "every request reads its minion's record afresh",
    promise: 'deletion',
    file: 'master/requests/verify.ts',
    // A proof of life reads the record a second time, so that has to go too.
    text: /(await master\.store\.get\(minions, \{ id \}\))(.*?)isProof: true/s,
    without: '(master[id] ??= $1)$2isProof: false',
  },
  {
    name: 'a step that throws is tried again',
    promise: 'retirement',
    file: 'master/work/worker.ts',
    text: 'dueAt: master.now() + (failed ? 0 : pause),',
    without: 'dueAt: undefined,',
  },
];
