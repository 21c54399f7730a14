/** One function's view of a fake stack, for features that call a real service from it. */
import { ROOTS } from './estate.ts';
import { fakeStack } from './fake-stack.ts';
import type { Files } from './processes.ts';

export async function masterWith(config: object, files: Files = {}) {
  const lines = Object.entries(config).map(([key, value]) => `${key}: ${JSON.stringify(value)}\n`);
  const stack = await fakeStack({ master: lines.join('') + ROOTS, ...files });
  return Object.assign(stack.master(), {
    /** Moves the clock, and no more. */
    advance: (ms: number) => {
      stack.aws.now += ms;
    },
    /** Moves the clock, and does the work that comes due. */
    pass: (ms: number) => stack.pass(ms),
    events: async (tag: string) => (await stack.events(tag)).map(({ data: { _stamp, ...data } }) => data),
  });
}
