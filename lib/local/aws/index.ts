/** DynamoDB, SQS, S3 and Secrets Manager behind one loopback port, which takes only signed requests. */
import { createServer } from 'node:http';
import { join } from 'node:path';
import { MAX_MESSAGE_BYTES } from '../../link/protocol.ts';
import { ENVIRONMENT, QUEUES, SECRETS } from '../../manifest.ts';
import { awsError, LOOPBACK, listen, readBody, serving } from '../http.ts';
import type { StateDirectory } from '../state.ts';
import { BUCKET_NAME, LocalBucket, s3Error } from './bucket.ts';
import { replay } from './emulator.ts';
import { type LocalQueues, openQueues, refuseDelay } from './queues.ts';
import { openSecrets } from './secrets.ts';
import { signatureCheck } from './signature.ts';
import { openTable, TABLE_NAME } from './table.ts';

/** An object is held in memory on its way in and out. */
const MAX_OBJECT_BYTES = 16 * MAX_MESSAGE_BYTES;
const SERVICES = ['DYNAMODB', 'SQS', 'S3', 'SECRETS_MANAGER', 'LAMBDA'];

export interface LocalAws {
  /** What points an AWS client here, and names the resources. */
  readonly environment: Record<string, string>;
  readonly queues: LocalQueues;
  /** Removes what AWS would by now: items past their time to live, and old transfers. */
  expire(now: number): Promise<void>;
  close(): void;
}

export async function startAws(state: StateDirectory): Promise<LocalAws> {
  const { credentials } = state.saved;
  const isSigned = signatureCheck(credentials.secretAccessKey);
  const bucket = new LocalBucket(await state.folder('bucket'));
  const [table, queues, secrets] = await Promise.all([
    openTable(await state.folder('table')),
    openQueues(),
    openSecrets(join(state.path, 'secrets.json')),
  ]);

  const server = createServer(
    serving(async (request, response) => {
      const [service, operation = ''] = request.headers['x-amz-target']?.toString().split('.') ?? [];
      const refuse = service ? awsError : s3Error;
      const body = await readBody(request, MAX_OBJECT_BYTES);
      if (!body) return refuse(400, 'EntityTooLarge', `The local stack takes at most ${MAX_OBJECT_BYTES} bytes`);
      if (!isSigned(request, body)) return refuse(403, 'AccessDenied', 'The signature is missing, wrong or expired');

      switch (service) {
        case 'DynamoDB_20120810':
          return void table.listener(replay(request, body), response);
        case 'AmazonSQS':
          return refuseDelay(body) ?? void queues.listener(replay(request, body), response);
        case 'secretsmanager':
          return secrets(operation, body);
        default:
          return request.url?.startsWith(`/${BUCKET_NAME}`)
            ? bucket.serve(request, body)
            : awsError(400, 'InvalidRequestContentException', 'The local stack has no Lambda, nor any other service');
      }
    }),
  );
  // The SDK keeps its sockets for ever, and would now and then send on one that the server is closing.
  server.keepAliveTimeout = 0;
  const url = `http://${LOOPBACK}:${await listen(server, 0)}`;

  return {
    environment: {
      AWS_REGION: 'us-east-1',
      AWS_ACCESS_KEY_ID: credentials.accessKeyId,
      AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
      AWS_EC2_METADATA_DISABLED: 'true',
      AWS_CONFIG_FILE: '/dev/null',
      AWS_SHARED_CREDENTIALS_FILE: '/dev/null',
      ...Object.fromEntries(SERVICES.map((service) => [`AWS_ENDPOINT_URL_${service}`, url])),
      [ENVIRONMENT.table]: TABLE_NAME,
      [ENVIRONMENT.bucket]: BUCKET_NAME,
      ...Object.fromEntries(QUEUES.map((name) => [ENVIRONMENT.queues[name], queues.urls[name]])),
      ...Object.fromEntries(SECRETS.map((name) => [ENVIRONMENT.secrets[name], name])),
    },
    queues,
    async expire(now) {
      await table.expire(now);
      await bucket.expire(now);
    },
    close() {
      server.close().closeAllConnections();
    },
  };
}
