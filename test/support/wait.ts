import { setTimeout as sleep } from 'node:timers/promises';

/** Polls until `check` gives something truthy, and returns it. A `check` that throws is tried again too. */
export async function waitFor<T>(check: () => T | Promise<T>, { timeout = 60_000, interval = 200 } = {}) {
  const deadline = Date.now() + timeout;
  for (;;) {
    let cause: unknown;
    try {
      const value = await check();
      if (value) return value;
    } catch (error) {
      cause = error;
    }
    if (Date.now() > deadline) throw new Error(`still not so after ${timeout} ms: ${check}\n${cause ?? ''}`, { cause });
    await sleep(interval);
  }
}
