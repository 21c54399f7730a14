/** From the manifest's `Access` to IAM statements. CDK's own grants would allow Scan, and more. */
import { Stack } from 'aws-cdk-lib';
import { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { type Access, PREFIXES, TABLE } from '../manifest.ts';
import type { Apis } from './apis.ts';
import type { SalternProps } from './props.ts';
import type { Queues } from './queues.ts';
import type { Storage } from './storage.ts';

export interface Resources extends Pick<SalternProps, 'encryptionKey' | 'pillarFunctions'> {
  readonly storage: Storage;
  readonly queues: Queues;
  readonly apis: Apis;
}

const TABLE_ACTIONS = ['GetItem', 'BatchGetItem', 'Query', 'PutItem', 'UpdateItem', 'DeleteItem'];
const ENCRYPTED_SERVICES = ['dynamodb', 's3', 'sqs', 'secretsmanager'];

export function statementsFor(access: Access, resources: Resources): PolicyStatement[] {
  const { storage, queues, apis, encryptionKey, pillarFunctions = [] } = resources;
  const { table, bucket, secrets } = storage;
  const objects = (folder: keyof typeof PREFIXES): string => bucket.arnForObjects(`${PREFIXES[folder]}*`);
  const viaService = ENCRYPTED_SERVICES.map((service) => `${service}.${Stack.of(storage).region}.amazonaws.com`);

  return [
    allow('dynamodb', TABLE_ACTIONS, [table.tableArn]),
    allow('dynamodb', ['Query'], [`${table.tableArn}/index/${TABLE.dueIndex.name}`]),
    allow('s3', ['GetObject'], access.readBucket.map(objects)),
    allow('s3', ['PutObject', 'DeleteObject'], access.writeBucket.map(objects)),
    // Without it, S3 says of a missing object that access is denied.
    allow('s3', ['ListBucket'], [bucket.bucketArn]),
    allow(
      'secretsmanager',
      ['GetSecretValue'],
      access.readSecrets.map((name) => secrets[name].pattern),
    ),
    allow(
      'secretsmanager',
      ['PutSecretValue'],
      access.writeSecrets?.map((name) => secrets[name].pattern),
    ),
    allow(
      'sqs',
      ['SendMessage'],
      access.prompt.map((name) => queues.byName[name].queueArn),
    ),
    allow('execute-api', ['ManageConnections'], access.ring && [apis.connectionsArn]),
    allow(
      'lambda',
      ['InvokeFunction'],
      access.renderPillar && pillarFunctions.flatMap((each) => each.resourceArnsForGrantInvoke),
    ),
    allow('kms', ['Decrypt', 'GenerateDataKey'], encryptionKey && [encryptionKey.keyArn], {
      StringEquals: { 'kms:ViaService': viaService },
    }),
  ].flat();
}

function allow(
  service: string,
  actions: string[],
  resources: string[] = [],
  conditions?: Record<string, object>,
): PolicyStatement[] {
  if (resources.length === 0) return [];
  return [new PolicyStatement({ actions: actions.map((action) => `${service}:${action}`), resources, conditions })];
}
