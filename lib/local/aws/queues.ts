import type { RequestListener } from 'node:http';
import { buildApp } from 'fauxqs';
import { QUEUE, QUEUES, type QueueName, visibilitySeconds } from '../../manifest.ts';
import { awsError, type Reply } from '../http.ts';
import { callEmulator } from './emulator.ts';

const MAX_DELAY_SECONDS = 900;

/** In memory: a message is only a prompt, and after a restart the sweep prompts again. */
export interface LocalQueues {
  readonly listener: RequestListener;
  readonly urls: Record<QueueName, string>;
  call<Output>(operation: string, input: object): Promise<Output>;
}

export async function openQueues(): Promise<LocalQueues> {
  const app = buildApp({ logger: false });
  await app.ready();
  const listener: RequestListener = (request, response) => app.routing(request, response);
  const call: LocalQueues['call'] = (operation, input) => callEmulator(listener, `AmazonSQS.${operation}`, input);

  const urls = {} as Record<QueueName, string>;
  for (const name of QUEUES) {
    await call('CreateQueue', { QueueName: `${name}-dead` });
    const redrive = { deadLetterTargetArn: queueArn(`${name}-dead`), maxReceiveCount: QUEUE.maxReceives };
    const { QueueUrl } = await call<{ QueueUrl: string }>('CreateQueue', {
      QueueName: name,
      Attributes: { VisibilityTimeout: String(visibilitySeconds(name)), RedrivePolicy: JSON.stringify(redrive) },
    });
    urls[name] = QueueUrl;
  }
  return { listener, urls, call };
}

export function queueArn(name: string): string {
  return `arn:aws:sqs:us-east-1:000000000000:${name}`;
}

/** fauxqs takes any delay, and SQS does not. */
export function refuseDelay(body: Buffer): Reply | undefined {
  const input: { DelaySeconds?: number; Entries?: { DelaySeconds?: number }[] } = JSON.parse(body.toString());
  for (const { DelaySeconds: delay = 0 } of input.Entries ?? [input]) {
    if (!Number.isInteger(delay) || delay < 0 || delay > MAX_DELAY_SECONDS) {
      return awsError(400, 'InvalidParameterValue', `DelaySeconds must be 0 to ${MAX_DELAY_SECONDS}, not ${delay}`);
    }
  }
  return undefined;
}
