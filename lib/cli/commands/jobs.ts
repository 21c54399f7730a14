import type { Command } from 'commander';
import { connect } from '../client.ts';
import { type ReturnOptions, returnsCommand } from '../jobs/printer.ts';
import { type Result, readResults } from '../jobs/results.ts';
import { jobData, showJob, targetText } from '../jobs/show.ts';
import { watchJob } from '../jobs/watch.ts';
import { type ConnectionOptions, examples, type MasterOptions, masterCommand, wholeNumber } from '../options.ts';
import { show } from '../output.ts';
import { patientReader } from '../patience.ts';
import { printTable } from '../table.ts';
import { note, print } from '../terminal.ts';
import { relativeTime, shortened } from '../words.ts';

async function list(options: MasterOptions & { limit: number }): Promise<void> {
  const { jobs } = await (await connect(options)).call('read/jobs', { limit: options.limit });
  await show(options, jobs.map(jobData), () => {
    if (jobs.length === 0) return note('There are no jobs.');
    printTable(
      ['jid', 'started', 'function', 'target', 'minions', 'by'],
      jobs.map((job) => [
        job.jid,
        relativeTime(job.createdAt),
        job.fun,
        shortened(targetText(job), 40),
        job.count,
        job.cause ? `${job.user}, on ${job.cause.tag}` : job.user,
      ]),
    );
    if (jobs.length === options.limit) note(`These are the newest ${jobs.length}; --limit shows more.`);
  });
}

async function lookUp(jid: string, options: ConnectionOptions & ReturnOptions): Promise<void> {
  const client = await connect(options);
  const job = await client.call('read/job', { jid });
  const results: Result[] = [];
  for await (const page of readResults((read) => read(client), job.jid, job.minions)) results.push(...page);
  await showJob(job, results, options);
}

async function wait(jid: string, options: ConnectionOptions & ReturnOptions): Promise<void> {
  const client = await connect(options);
  const job = await client.call('read/job', { jid });
  await watchJob(patientReader(client, options), { ...job, rolling: job.window !== undefined }, options);
}

async function cancel(jid: string, options: MasterOptions): Promise<void> {
  const { cancelled } = await (await connect(options)).call('run/cancel', { jid }, { repeatable: true });
  await show(options, { jid, cancelled }, () =>
    print(
      cancelled
        ? `Cancelled ${jid}. No more minions get it, and it is being killed where it runs.`
        : `Job ${jid} had already finished.`,
    ),
  );
}

export function register(program: Command): void {
  const jobs = program
    .command('jobs')
    .summary('list, show, wait for and cancel jobs')
    .description('Look up jobs: those of operators, of the reactor, and those that minions began themselves.')
    .addHelpText('after', examples('saltern jobs', 'saltern jobs show 20260105093000123456 --state-output changes'));
  masterCommand(jobs, 'list', { isDefault: true })
    .description('list the jobs, newest first')
    .option('-n, --limit <n>', 'how many', wholeNumber(1, 1000), 50)
    .action(list);
  returnsCommand(jobs, 'show <jid>').description("show a job, and each minion's status and return").action(lookUp);
  returnsCommand(jobs, 'wait <jid>')
    .description('follow a job to its end, and print and exit as exec does')
    .action(wait);
  masterCommand(jobs, 'cancel <jid>').description('stop a job from starting, and kill it where it runs').action(cancel);
}
