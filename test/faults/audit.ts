/** Once all is quiet: holds what minions and operators were told against what the operator API shows. */
import { groupBy } from '../../lib/master/parallel.ts';
import { retirements } from '../../lib/master/retirement/retirement.ts';
import { failedWork } from '../../lib/master/work/sweep.ts';
import { unpack } from '../../lib/salt/wire/msgpack.ts';
import { FakeStack } from '../support/fake-stack.ts';
import { INJECTED } from './faulty-stack.ts';
import type { Ledger } from './ledger.ts';

export async function audit(ledger: Ledger) {
  const stack = new FakeStack(ledger.aws);
  const jobs = [];
  for (const { jid } of (await stack.call('read/jobs', { limit: 1000 })).jobs) {
    const job = await stack.call('read/job', { jid });
    jobs.push({ ...job, mark: unpack(job.arg)[0], results: await stack.results(jid) });
  }
  auditJobs(ledger, jobs);
  await auditReactions(ledger, stack, jobs);
  await auditWork(ledger, stack.master());
}

function auditJobs(ledger: Ledger, jobs) {
  const kept = new Set<string>();
  const runs = groupBy(
    ledger.hosts.flatMap(({ id, ran }) => ran.map((run) => ({ id, ...run }))),
    ({ id, jid }) => `${jid} on ${id}`,
  );
  for (const { jid, user, retries, results } of jobs) {
    for (const [id, latest] of Object.entries(results)) {
      ledger.check('status', latest.final, `${jid} on ${id} is still ${latest.status}`);
      ledger.check('once', latest.attempt <= retries + 1, `${jid} on ${id} had ${latest.attempt} attempts`);
      for (const attempt of [...latest.earlier, latest]) {
        const name = `${attempt.jid} on ${id}`;
        ledger.count(`targets ${attempt.status}`);
        const isOwnRun = user === `minion:${id}` && attempt.attempt === 1;
        kept.add(`${isOwnRun ? 'req' : attempt.jid} on ${id}: ${attempt.return}`);
        const wasSent = attempt.sentAt !== undefined && !['undelivered', 'skipped'].includes(attempt.status);
        ledger.check('status', wasSent || !runs.has(name), `${name} ran, and shows as ${attempt.status}`);
        const wasCalledFor = attempt === latest || attempt.status !== 'returned' || attempt.result.retcode !== 0;
        ledger.check('once', wasCalledFor, `${name} was retried after a success`);
      }
    }
  }
  for (const [name, { length }] of runs) {
    ledger.check('once', length === 1 || name.startsWith('req'), `${name} ran ${length} times`);
  }
  for (const mark of ledger.orders.keys()) {
    const { length } = jobs.filter((job) => job.mark === mark);
    ledger.check('once', length <= 1, `${mark} became ${length} jobs`);
  }
  for (const { id, jid, value } of ledger.returns) {
    ledger.count('returns acknowledged');
    ledger.check('returns', kept.has(`${jid} on ${id}: ${value}`), `the return of ${jid} on ${id} is gone`);
  }
}

async function auditReactions(ledger: Ledger, stack: FakeStack, jobs) {
  const reacted = (mark: string) => jobs.filter((job) => job.mark === mark).length;
  const logged = await stack.events('fleet/work');
  for (const [mark, { sendings, acknowledged }] of ledger.events) {
    const stored = logged.filter(({ data }) => data.data.mark === mark).length;
    if (acknowledged) ledger.count('events acknowledged');
    ledger.check('events', stored > 0 || !acknowledged, `${mark} is not in the log`);
    for (const rule of ['first', 'second']) {
      const times = reacted(`${rule} after ${mark}`);
      ledger.check('events', times >= stored, `${mark} was stored ${stored} times, and ${rule} reacted ${times} times`);
      ledger.check('reactions', times <= sendings, `${mark} was sent ${sendings} times, and reacted ${times} times`);
    }
  }
  for (const { id, jid } of ledger.returns) {
    if (id !== 'web1' || jobs.find((job) => jid.startsWith(job.jid))?.fun !== 'cmd.run') continue;
    const times = reacted(`follow after ${jid}`);
    ledger.check('events', times > 0, `nothing reacted to the return of ${jid}`);
    ledger.check('reactions', times <= 1, `the return of ${jid} reacted ${times} times`);
  }
}

async function auditWork(ledger: Ledger, master) {
  const failed = await failedWork(master);
  for (const { key, stored } of failed) {
    const { error } = stored.item.work;
    ledger.check('errors', error === INJECTED || error.includes('time after time'), `${key.pk} failed: ${error}`);
  }
  for (const { id, at } of ledger.retirees) {
    const retirement = (await master.store.get(retirements, { id, retiredAt: at }))?.item;
    const isShown = failed.some(({ key }) => key.sk === `${id}/${at}`);
    const cameBack = ledger.minions.get(id).since > at;
    const isOver = retirement && retirement.dueAt === undefined && (retirement.done.length === 3 || cameBack);
    ledger.count(isShown ? 'retirements failed' : 'retirements over');
    ledger.check('retirement', isOver || isShown, `the retirement of ${id} is neither over nor failed`);
  }
  for (const { message, error } of ledger.aws.logs as { message: string; error?: string }[]) {
    if (message === 'publish key rotated') ledger.count('publish keys changed');
    if (message === 'request failed') ledger.check('errors', error.includes(INJECTED), error);
  }
}
