import { expect, test } from 'vitest';
import { advance } from '../../../lib/master/jobs/advance.ts';
import type { Job } from '../../../lib/master/jobs/job.ts';
import { newTarget } from '../../../lib/master/jobs/target.ts';

/** The second in which each thing first happens to a target that nobody hears from, following its own timers. */
function timeline(settings: Partial<Job>, sent = false) {
  const job = { jid: '1', retries: 0, keepMs: 1000, ...settings } as Job;
  let target = { ...newTarget(job, 'a', 0, 1, 0), ...(sent && { status: 'sent' as const, sentAt: 0 }) };
  const seen = {};
  for (let now: number | undefined = 0; now !== undefined; ) {
    const step = advance(target, job, { now, accepted: true, route: 'relay', linkBusyAt: undefined });
    target = step.target;
    if (now > 0) for (const name of [...step.effects, target.status]) seen[name] ??= now / 1000;
    now = step.dueAt;
  }
  return seen;
}

test.each([
  [{ count: 250 }, 5],
  [{ count: 10_250 }, 55],
  [{ count: 1_000_000 }, 305],
  [{ count: 10_250, window: 100 }, 5],
])('a job of %o asks again after %d s, and still ends', (settings, seconds) => {
  const unclaimed = timeline(settings);
  expect(unclaimed).toMatchObject({ mail: seconds, call: seconds });
  expect(unclaimed.undelivered - seconds).toBeOneOf([15, 20]);
  expect(timeline(settings, true)).toMatchObject({ find: seconds, lost: seconds + 40 });
});

test("a large job's deadline is not put off", () => {
  expect(timeline({ count: 10_250, deadlineMs: 20_000 }, true)).toMatchObject({ 'timed-out': 20 });
});
