import { setTimeout as sleep } from 'node:timers/promises';
import type { Input, Output } from '../client.ts';
import type { PatientReader } from '../patience.ts';

export type LoggedEvent = Output<'read/events'>['events'][number];

/** An event may be stored this long after its time, so each look overlaps the last. */
const OVERLAP_MS = 10_000;
const PAUSE_MS = 1000;

/** Hands over the events up to now, oldest first. Gives the master's time when it began. */
export async function readEvents(
  read: PatientReader,
  query: Input<'read/events'>,
  take: (event: LoggedEvent) => void,
): Promise<number> {
  let beganAt: number | undefined;
  let after: string | undefined;
  do {
    const page = await read((client) => client.call('read/events', { ...query, after }));
    for (const event of page.events) take(event);
    beganAt ??= page.now;
    after = page.next;
  } while (after !== undefined);
  return beganAt;
}

/** Hands over each event once, from `sinceMs` ago until the process ends. */
export async function followEvents(
  read: PatientReader,
  { glob, sinceMs }: { glob: string; sinceMs: number },
  take: (event: LoggedEvent) => void,
): Promise<never> {
  const recent = new Map<string, number>();
  const remember = (event: LoggedEvent): void => {
    recent.set(event.id, event.at);
    take(event);
  };
  let lookedAt = await readEvents(read, { glob, sinceMs }, remember);
  const start = lookedAt - sinceMs;
  for (;;) {
    await sleep(PAUSE_MS);
    const from = Math.max(start, lookedAt - OVERLAP_MS);
    for (const [id, at] of recent) if (at < from) recent.delete(id);
    lookedAt = await readEvents(read, { glob, from, known: [...recent.keys()] }, remember);
  }
}
