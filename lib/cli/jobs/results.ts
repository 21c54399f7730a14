import { chunks } from '../../master/parallel.ts';
import type { Output } from '../client.ts';
import type { PatientReader } from '../patience.ts';

export type Result = Output<'read/results'>['results'][number];

const IDS_PER_CALL = 1000;

/** Where these minions stand in a job, a page at a time. A page of large returns is cut short by the master. */
export async function* readResults(
  read: PatientReader,
  jid: string,
  minions: readonly string[],
): AsyncGenerator<Result[]> {
  for (let ids of chunks(minions, IDS_PER_CALL)) {
    while (ids.length > 0) {
      const { results } = await read((client) => client.call('read/results', { jid, ids }));
      yield results;
      ids = ids.slice(results.length);
    }
  }
}

export function hasSucceeded({ status, result }: Pick<Result, 'status' | 'result'>): boolean {
  return status === 'returned' && result?.retcode === 0 && result.success;
}

/** Salt's words where it has them, since scripts look for those. */
const LABELS: Partial<Record<Result['status'], string>> = {
  undelivered: 'Not connected',
  'timed-out': 'Timed out',
  skipped: 'Skipped',
  cancelled: 'Cancelled',
};

/** What stands in for the return of a minion that gave none. */
export function absenceOf({ status, reason }: Pick<Result, 'status' | 'reason'>): string {
  return `Minion did not return. [${LABELS[status] ?? 'No response'}] ${reason ?? 'it does not answer, and may still return'}`;
}
