import { setTimeout as sleep } from 'node:timers/promises';
import { type Client, connect } from './client.ts';
import { NoMasterError, RefusedError } from './errors.ts';
import type { ConnectionOptions } from './options.ts';
import { note } from './terminal.ts';

const PATIENCE_MS = 120_000;
const PAUSE_MS = 1000;

function isOutage(error: unknown): error is Error {
  return (
    error instanceof NoMasterError || (error instanceof RefusedError && (error.status >= 500 || error.status === 429))
  );
}

/** Makes one read, however many tries it takes. */
export type PatientReader = <T>(read: (client: Client) => Promise<T>) => Promise<T>;

/** For a command that keeps watching: it outlasts a short outage, or a restart of the local stack. */
export function patientReader(first: Client, options: ConnectionOptions): PatientReader {
  let client: Client | undefined = first;
  return async (read) => {
    for (let failedAt: number | undefined; ; await sleep(PAUSE_MS)) {
      try {
        client ??= await connect(options);
        return await read(client);
      } catch (error) {
        if (!isOutage(error) || (failedAt !== undefined && Date.now() - failedAt > PATIENCE_MS)) throw error;
        if (failedAt === undefined) note(`Still trying: ${error.message}`);
        failedAt ??= Date.now();
        client = undefined;
      }
    }
  };
}
