import { ENVIRONMENT } from '../manifest.ts';
import { lazily } from './client.ts';
import type { Bucket, Doorbell, Functions, Queues, Secrets, Table } from './ports.ts';
import { ManagedSecrets } from './secrets.ts';
import { DynamoTable } from './table.ts';

export interface Services {
  readonly table: Table;
  readonly bucket: Bucket;
  readonly queues: Queues;
  readonly secrets: Secrets;
  readonly doorbell: Doorbell;
  readonly functions: Functions;
}

export function requireEnv(name: string): string {
  const value = process.env[name];
  if (!value) throw new Error(`the environment variable ${name} is not set`);
  return value;
}

/** The services that this function's environment names. */
export function connectServices(): Services {
  const doorbellUrl = requireEnv(ENVIRONMENT.doorbell);
  const bucket = lazily(async () => new (await import('./bucket.ts')).S3Bucket(requireEnv(ENVIRONMENT.bucket)));
  const doorbell = lazily(async () => new (await import('./doorbell.ts')).WebSocketDoorbell(doorbellUrl));
  const functions = lazily(async () => new (await import('./functions.ts')).LambdaFunctions());
  const queues = lazily(async () => {
    const { reactor, retries } = ENVIRONMENT.queues;
    return new (await import('./queues.ts')).SqsQueues({ reactor: requireEnv(reactor), retries: requireEnv(retries) });
  });
  return {
    table: new DynamoTable(requireEnv(ENVIRONMENT.table)),
    secrets: new ManagedSecrets((name) => requireEnv(ENVIRONMENT.secrets[name])),
    bucket: {
      get: async (key) => (await bucket()).get(key),
      has: async (key) => (await bucket()).has(key),
      put: async (key, body) => (await bucket()).put(key, body),
      delete: async (key) => (await bucket()).delete(key),
      list: async (prefix, limit) => (await bucket()).list(prefix, limit),
      presignGet: async (key) => (await bucket()).presignGet(key),
      presignPut: async (key, bytes) => (await bucket()).presignPut(key, bytes),
    },
    queues: { send: async (queue, messages) => (await queues()).send(queue, messages) },
    doorbell: { url: doorbellUrl, post: async (connection, text) => (await doorbell()).post(connection, text) },
    functions: { invoke: async (name, payload, signal) => (await functions()).invoke(name, payload, signal) },
  };
}
