/** One seed's run: a storm, a calm in which work can finish, and an audit. */
import { FAILED_SHARD } from '../../lib/master/store/store.ts';
import { HOUR, MINUTE } from '../../lib/master/time.ts';
import { pushFiles } from '../support/estate.ts';
import { FakeAws } from '../support/fake-master.ts';
import { namedKeyPair } from '../support/named-keys.ts';
import { audit } from './audit.ts';
import { FaultyStack } from './faulty-stack.ts';
import { Ledger } from './ledger.ts';
import { Scheduler } from './scheduler.ts';
import { storm } from './storm.ts';

/** A retirement that cannot succeed takes about two hours to be marked as failed. */
const LONGEST_CALM_MS = 3 * HOUR;

function freshAws(seed: number) {
  const aws = new FakeAws(seed);
  const privateKey = namedKeyPair('master').privateKey.export({ type: 'pkcs1', format: 'pem' }).toString();
  aws.secrets.masterKey = { privateKey };
  return aws;
}

/** A push reads real files, which no seed could schedule, so every run starts from a copy of one. */
export async function simulator(estate: string) {
  const pushed = freshAws(0);
  await pushFiles(pushed.master(), estate);

  return async (seed: number) => {
    const aws = freshAws(seed);
    aws.now = pushed.now;
    for (const row of pushed.table.rows()) await aws.table.put(row);
    for (const [key, body] of pushed.bucket.objects) await aws.bucket.put(key, body);

    const ledger = new Ledger(aws);
    const clock = new Scheduler(aws, (error) => ledger.check('errors', false, error.stack));
    const stack = new FaultyStack(aws, clock, ledger.count);
    for (const name of ['racks', 'owners']) {
      aws.functions.set(name, (event) => ({
        failed: stack.strikes('pillar source failed'),
        payload: JSON.stringify(`${name} of ${JSON.parse(event).id}`),
      }));
    }
    const isBusy = () => [...aws.table.dueRows.values()].some(({ dueShard }) => dueShard !== FAILED_SHARD);

    await clock.run(async () => {
      stack.startSchedules();
      await storm(stack, ledger);
      const end = aws.now + LONGEST_CALM_MS;
      // Long enough for the last caller to give up, and the last handler to end.
      await stack.pass(2 * MINUTE);
      while (isBusy() && aws.now < end) await stack.pass(MINUTE);
    });
    const counts = { 'AWS calls': aws.calls.length };
    await audit(ledger);
    return { broken: ledger.broken, counts: { ...ledger.counts, ...counts }, trace: stack.trace.digest('hex') };
  };
}
