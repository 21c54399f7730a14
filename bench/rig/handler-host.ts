/** A process that holds the Lambda bundles and nothing else, so that its CPU time is theirs. */
import { type Handler, invoker } from '../../lib/local/lambda.ts';
import type { FunctionName } from '../../lib/manifest.ts';

export interface Invocation {
  id: number;
  name: FunctionName;
  event: object;
}

const invoke = invoker(
  async (name): Promise<Handler> =>
    (await import(new URL(`../dist/functions/${name}/index.mjs`, import.meta.url).href)).handler,
);

process.on('message', async ({ id, name, event }: Invocation) =>
  process.send?.({ id, result: await invoke(name, event) }),
);
