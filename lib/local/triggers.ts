/** What calls the functions that no request calls: the queues' pollers and the schedules. */
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ScheduledEvent, SQSBatchResponse, SQSRecord } from 'aws-lambda';
import { type FunctionName, QUEUE, type QueueName } from '../manifest.ts';
import { type LocalQueues, queueArn } from './aws/queues.ts';
import type { Invoke } from './lambda.ts';

/** As many batches at once as Lambda starts with. */
const POLLERS = 5;

interface Message {
  readonly MessageId: string;
  readonly ReceiptHandle: string;
  readonly Body: string;
  readonly MD5OfBody: string;
  readonly Attributes: SQSRecord['attributes'];
}

export interface Consumer {
  readonly name: FunctionName;
  readonly queue: QueueName;
  /** Deliver every batch twice at once, as SQS may. */
  readonly twice: boolean;
}

export function startPollers(consumer: Consumer, queues: LocalQueues, invoke: Invoke, signal: AbortSignal): void {
  const QueueUrl = queues.urls[consumer.queue];

  async function poll(): Promise<void> {
    const { Messages = [] } = await queues.call<{ Messages?: Message[] }>('ReceiveMessage', {
      QueueUrl,
      MaxNumberOfMessages: QUEUE.batchSize,
      WaitTimeSeconds: 20,
      AttributeNames: ['All'],
    });
    if (Messages.length === 0 || signal.aborted) return;
    const deliver = (): Promise<unknown> =>
      invoke(consumer.name, { Records: Messages.map((message) => toRecord(message, consumer.queue)) });
    const [result] = await Promise.all([deliver(), consumer.twice && deliver()]);

    const failed = (result as SQSBatchResponse | undefined)?.batchItemFailures?.map((each) => each.itemIdentifier);
    const Entries = Messages.filter(({ MessageId }) => !failed?.includes(MessageId)).map(
      ({ MessageId, ReceiptHandle }) => ({ Id: MessageId, ReceiptHandle }),
    );
    if (Entries.length > 0) await queues.call('DeleteMessageBatch', { QueueUrl, Entries });
  }

  for (let poller = 0; poller < POLLERS; poller++) void repeat(consumer.name, poll, () => 0, signal);
}

/** Resolves when the first run has ended, well or not. */
export function startSchedule(
  name: FunctionName,
  tickSeconds: () => number,
  invoke: Invoke,
  signal: AbortSignal,
): Promise<void> {
  return new Promise((ran) => {
    void repeat(name, () => invoke(name, scheduledEvent(name)).finally(ran), tickSeconds, signal);
  });
}

/** Runs now and then every so often, never twice at once. A failure is logged, as Lambda logs it. */
export async function repeat(
  title: string,
  work: () => Promise<unknown>,
  periodSeconds: () => number,
  signal: AbortSignal,
): Promise<void> {
  while (!signal.aborted) {
    const start = Date.now();
    await work().catch((error: unknown) => console.error(`${title} failed:`, error));
    // In short naps, since a push can shorten the period.
    const left = (): number => start + periodSeconds() * 1000 - Date.now();
    while (left() > 0 && !signal.aborted) await sleep(Math.min(left(), 1000), undefined, { ref: false });
  }
}

function toRecord(message: Message, queue: QueueName): SQSRecord {
  return {
    messageId: message.MessageId,
    receiptHandle: message.ReceiptHandle,
    body: message.Body,
    attributes: message.Attributes,
    messageAttributes: {},
    md5OfBody: message.MD5OfBody,
    eventSource: 'aws:sqs',
    eventSourceARN: queueArn(queue),
    awsRegion: 'us-east-1',
  };
}

function scheduledEvent(name: FunctionName): ScheduledEvent {
  return {
    version: '0',
    id: randomUUID(),
    'detail-type': 'Scheduled Event',
    source: 'aws.events',
    account: '000000000000',
    time: new Date().toISOString().replace(/\.\d+/, ''),
    region: 'us-east-1',
    resources: [`arn:aws:events:us-east-1:000000000000:rule/${name}`],
    detail: {},
  };
}
