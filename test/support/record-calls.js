/** Preloaded into the local stack. Writes one line for each AWS call, with the function that made it. */
import { AsyncLocalStorage } from 'node:async_hooks';
import { channel } from 'node:diagnostics_channel';
import { openSync, writeSync } from 'node:fs';

const file = openSync(process.env.SALTERN_TEST_CALLS, 'a');
const invocation = new AsyncLocalStorage();
// Exported, since Node drops a channel that nothing refers to.
export const channels = { invoke: channel('saltern:invoke'), aws: channel('saltern:aws') };

channels.invoke.bindStore(invocation);
channels.aws.subscribe(({ service, operation, input }) => {
  const { IndexName, Key, Prefix, QueueUrl, SecretId, FunctionName } = input;
  const target = IndexName ?? (typeof Key === 'string' ? Key : Prefix) ?? QueueUrl ?? SecretId ?? FunctionName;
  writeSync(file, `${JSON.stringify({ function: invocation.getStore()?.name, service, operation, target })}\n`);
});
