/** Saltern's parts, free of CDK. Both the AWS stack and the local stack are built from this description. */

export const TABLE = {
  partitionKey: 'pk',
  sortKey: 'sk',
  /** Seconds since the epoch. */
  timeToLive: 'ttl',
  /** Sparse and keys-only: an item is in it while it has work to do, or has failed. */
  dueIndex: { name: 'due', partitionKey: 'dueShard', sortKey: 'dueAt' },
} as const;

/** The bucket's folders. */
export const PREFIXES = {
  /** Immutable, by content hash. */
  releases: 'releases/',
  /** Values too large for an item. The sweep removes the expired ones. */
  values: 'values/',
  /** Bodies too large for Lambda, on their way in or out. A lifecycle rule removes them after a day. */
  transfers: 'transfers/',
} as const;

export const QUEUES = ['reactor', 'retries'] as const;
export type QueueName = (typeof QUEUES)[number];

/**
 * Each is a JSON object in Secrets Manager.
 * - `root`: `{secret}`, 64 random letters and digits, generated with the stack and never changed.
 * - `masterKey`: created without `privateKey`; the first push or import adds `{privateKey, signature?}`.
 * - `credentials`: the credentials of pushed configs, by an opaque name.
 */
export const SECRETS = ['root', 'masterKey', 'credentials'] as const;
export type SecretName = (typeof SECRETS)[number];

/** The environment of every function. `AWS_ENDPOINT_URL_<SERVICE>` points the clients at the local stack. */
export const ENVIRONMENT = {
  table: 'SALTERN_TABLE',
  bucket: 'SALTERN_BUCKET',
  /** The HTTP API, without a trailing slash. */
  endpoint: 'SALTERN_API_URL',
  /** The WebSocket stage, as `wss://`; its management API is the same address over `https://`. */
  doorbell: 'SALTERN_DOORBELL_URL',
  /** Seconds between two runs of a scheduled function. */
  tick: 'SALTERN_TICK_SECONDS',
  /** The value of `service`, the one dimension of every metric. */
  stack: 'SALTERN_STACK_NAME',
  queues: { reactor: 'SALTERN_REACTOR_QUEUE_URL', retries: 'SALTERN_RETRIES_QUEUE_URL' },
  secrets: {
    root: 'SALTERN_ROOT_SECRET',
    masterKey: 'SALTERN_MASTER_KEY_SECRET',
    credentials: 'SALTERN_CREDENTIALS_SECRET',
  },
} as const;

export const METRIC_NAMESPACE = 'Saltern';

/** The schedules report the first five on every run, so their absence means a stopped schedule. */
export const METRICS = [
  'FailedWork',
  'BacklogSeconds',
  'ReaperPaused',
  'ReaperRuns',
  'RotationRuns',
  'VaultFailures',
  'PillarFailures',
] as const;
export type MetricName = (typeof METRICS)[number];

/** Each is the path `/v1/operator/<scope>/{action}`, so that an IAM policy can grant it alone. */
export const OPERATOR_SCOPES = ['read', 'run', 'keys', 'push', 'export'] as const;
export type OperatorScope = (typeof OPERATOR_SCOPES)[number];

export interface Route {
  readonly method: 'GET' | 'POST';
  readonly path: string;
  /** With `iam`, API Gateway checks the caller's signature. Other routes check a link's secret themselves. */
  readonly authorizer?: 'iam';
}

/** What a function may do. Every function may read and write the table. */
export interface Access {
  readonly readSecrets: readonly SecretName[];
  readonly writeSecrets?: readonly SecretName[];
  readonly readBucket: readonly (keyof typeof PREFIXES)[];
  /** Put and delete. */
  readonly writeBucket: readonly (keyof typeof PREFIXES)[];
  readonly prompt: readonly QueueName[];
  readonly ring?: true;
  /** It renders pillar, so it may invoke the operator's `lambda` ext_pillars. */
  readonly renderPillar?: true;
}

export interface FunctionSpec {
  readonly description: string;
  readonly timeoutSeconds: number;
  readonly memoryMb: number;
  readonly routes?: readonly Route[];
  /** It takes the WebSocket API's `$connect`, `$disconnect` and `$default`; the last has a route response. */
  readonly doorbell?: true;
  /** It consumes this queue, and reports failures record by record. */
  readonly queue?: QueueName;
  /** It runs every minute. */
  readonly scheduled?: true;
  readonly access: Access;
}

const COMMON = {
  readSecrets: ['root'],
  readBucket: ['releases', 'values'],
  writeBucket: ['values'],
  prompt: QUEUES,
} as const satisfies Access;

/** The handler of each is the export `handler` of `functions/<name>.ts`. */
export const FUNCTIONS = {
  auth: {
    description: 'Signs minions in',
    timeoutSeconds: 10,
    memoryMb: 1024,
    routes: [{ method: 'POST', path: '/v1/auth' }],
    access: { ...COMMON, readSecrets: ['root', 'masterKey'] },
  },
  minion: {
    description: 'Serves pillar, files, returns, events and the mine',
    timeoutSeconds: 29,
    memoryMb: 1536,
    routes: [
      { method: 'POST', path: '/v1/minion' },
      { method: 'GET', path: '/v1/health' },
    ],
    access: {
      ...COMMON,
      readSecrets: SECRETS,
      readBucket: ['releases', 'values', 'transfers'],
      writeBucket: ['values', 'transfers'],
      ring: true,
      renderPillar: true,
    },
  },
  link: {
    description: 'Enrols links, hands them their jobs and keeps their doorbells',
    timeoutSeconds: 20,
    memoryMb: 1024,
    routes: [{ method: 'POST', path: '/v1/link/{action}' }],
    doorbell: true,
    access: { ...COMMON, readSecrets: ['root', 'masterKey'], writeBucket: ['values', 'transfers'] },
  },
  operator: {
    description: 'Serves the saltern command',
    timeoutSeconds: 29,
    memoryMb: 1536,
    routes: OPERATOR_SCOPES.map(
      (scope): Route => ({ method: 'POST', path: `/v1/operator/${scope}/{action}`, authorizer: 'iam' }),
    ),
    access: {
      ...COMMON,
      readSecrets: SECRETS,
      writeSecrets: ['masterKey', 'credentials'],
      readBucket: ['releases', 'values', 'transfers'],
      writeBucket: ['releases', 'values', 'transfers'],
      ring: true,
      renderPillar: true,
    },
  },
  reactor: {
    description: 'Runs reactions, fans jobs out and keeps their deadlines',
    timeoutSeconds: 60,
    memoryMb: 1024,
    queue: 'reactor',
    access: { ...COMMON, ring: true },
  },
  retries: {
    description: 'Carries on with Vault and Consul calls that have to wait',
    timeoutSeconds: 60,
    memoryMb: 1024,
    queue: 'retries',
    access: { ...COMMON, readSecrets: ['root', 'credentials'], ring: true, renderPillar: true },
  },
  reaper: {
    description: 'Probes silent minions and removes the dead ones',
    timeoutSeconds: 55,
    memoryMb: 1024,
    scheduled: true,
    access: { ...COMMON, ring: true },
  },
  rotation: {
    description: 'Rotates request keys, spread over publish_session',
    timeoutSeconds: 55,
    memoryMb: 512,
    scheduled: true,
    access: { ...COMMON, ring: true },
  },
  sweep: {
    description: 'Prompts work whose queue message was lost',
    timeoutSeconds: 55,
    memoryMb: 512,
    scheduled: true,
    access: COMMON,
  },
} as const satisfies Record<string, FunctionSpec>;

export type FunctionName = keyof typeof FUNCTIONS;

export const QUEUE = { batchSize: 10, maxReceives: 5 } as const;

/** Six times the consumer's timeout, as AWS advises, so that a throttled batch is not delivered twice. */
export function visibilitySeconds(queue: QueueName): number {
  return 6 * FUNCTIONS[queue].timeoutSeconds;
}

export const SPECS = Object.entries(FUNCTIONS) as [FunctionName, FunctionSpec][];
