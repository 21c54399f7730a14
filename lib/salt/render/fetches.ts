/**
 * Templates run synchronously. One that needs something from outside is suspended, and rendered again from its start
 * once the answer is here.
 */
import { TemplateFault } from '../jinja/index.ts';

const MAX_FETCHES = 500;

class Suspension {
  constructor(readonly until: Promise<void>) {}
}

type Answer = { readonly value: unknown } | { readonly error: unknown };

export class Fetches {
  readonly #answers = new Map<string, Answer>();

  /** A failure is thrown here too, so that the template can name the line that asked. */
  now<T>(key: string, fetch: () => Promise<T>): T {
    const answer = this.#answers.get(key);
    if (answer && 'error' in answer) throw answer.error;
    if (answer) return answer.value as T;
    if (this.#answers.size >= MAX_FETCHES) throw new TemplateFault(`templates may fetch at most ${MAX_FETCHES} things`);
    throw new Suspension(
      fetch().then(
        (value) => void this.#answers.set(key, { value }),
        (error: unknown) => void this.#answers.set(key, { error }),
      ),
    );
  }
}

/** Repeats `attempt` until it is not suspended. An attempt must leave no trace before it has succeeded. */
export async function untilFetched<T>(attempt: () => T): Promise<T> {
  for (;;) {
    try {
      return attempt();
    } catch (thrown) {
      if (!(thrown instanceof Suspension)) throw thrown;
      await thrown.until;
    }
  }
}
