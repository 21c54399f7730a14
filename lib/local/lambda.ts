/** Calls the functions as Lambda would, and holds them to its limits. */
import { randomUUID } from 'node:crypto';
import { channel } from 'node:diagnostics_channel';
import pLimit, { type LimitFunction } from 'p-limit';
import { FUNCTIONS, type FunctionName } from '../manifest.ts';

export const MAX_PAYLOAD_BYTES = 6 * 1024 * 1024;

/**
 * On Lambda each invocation has an environment to itself. Here a function's invocations share the SDK's 50 sockets,
 * and thousands at once would all time out waiting for one, so the rest wait before their time starts.
 */
const CONCURRENCY = 48;

export type Handler = (event: object, context: object) => Promise<unknown>;
export type Invoke = (name: FunctionName, event: object) => Promise<unknown>;

/** Each invocation runs inside this channel's stores, so that a tracer can tell whose AWS call it sees. */
const invocations = channel('saltern:invoke');

/** A build runs the very bundles that go to Lambda, which share no cache. A checkout runs the sources. */
async function loadHandler(name: FunctionName): Promise<Handler> {
  const path = import.meta.url.endsWith('.ts') ? `../../functions/${name}.ts` : `../functions/${name}/index.mjs`;
  return (await import(new URL(path, import.meta.url).href)).handler;
}

export function invoker(load: (name: FunctionName) => Promise<Handler> = loadHandler): Invoke {
  const handlers = new Map<FunctionName, Promise<Handler>>();
  const limits = new Map<FunctionName, LimitFunction>();

  const run: Invoke = async (name, event) => {
    if (!handlers.has(name)) handlers.set(name, load(name));
    const handler = (await handlers.get(name)) as Handler;
    const { timeoutSeconds, memoryMb } = FUNCTIONS[name];
    const deadline = Date.now() + timeoutSeconds * 1000;
    const context = {
      functionName: name,
      functionVersion: '$LATEST',
      invokedFunctionArn: `arn:aws:lambda:us-east-1:000000000000:function:${name}`,
      memoryLimitInMB: String(memoryMb),
      awsRequestId: randomUUID(),
      logGroupName: 'local',
      logStreamName: name,
      getRemainingTimeInMillis: () => deadline - Date.now(),
    };

    let timer: NodeJS.Timeout | undefined;
    const timeout = new Promise<never>((_, reject) => {
      timer = setTimeout(() => reject(new Error(`${name} timed out after ${timeoutSeconds} s`)), timeoutSeconds * 1000);
    });
    try {
      return await Promise.race([invocations.runStores({ name }, () => handler(event, context)), timeout]);
    } finally {
      clearTimeout(timer);
    }
  };

  return (name, event) => {
    const limit = limits.get(name) ?? pLimit(CONCURRENCY);
    limits.set(name, limit);
    return limit(run, name, event);
  };
}
