/** Runs many things at once on a fake clock, in an order that depends on the seed alone. */
import { setImmediate as everyoneWaits } from 'node:timers/promises';
import type { FakeAws } from '../support/fake-master.ts';

export class Scheduler {
  /** The next to wake is the last. */
  readonly #sleepers: { at: number; wake: () => void }[] = [];

  constructor(
    readonly aws: FakeAws,
    readonly onError: (error: Error) => void,
  ) {}

  chance(share: number) {
    return this.aws.random() < share;
  }

  between(least: number, most: number) {
    return least + Math.floor(this.aws.random() * (most - least + 1));
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.between(0, choices.length - 1)];
  }

  sleep(ms: number) {
    const at = this.aws.now + Math.ceil(ms);
    return new Promise<void>((wake) => {
      this.#sleepers.splice(this.#sleepers.findLastIndex((other) => other.at > at) + 1, 0, { at, wake });
    });
  }

  spawn(act: () => unknown, afterMs = 0) {
    this.sleep(afterMs).then(act).catch(this.onError);
  }

  /** Wakes one sleeper at a time, and lets it run until it waits again. */
  async run(main: () => Promise<void>) {
    let done = false;
    this.spawn(() =>
      main().finally(() => {
        done = true;
      }),
    );
    while (!done) {
      const next = this.#sleepers.pop();
      if (!next) throw new Error('everything waits, and not for the clock');
      this.aws.now = next.at;
      next.wake();
      await everyoneWaits();
    }
  }
}
