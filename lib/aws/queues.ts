import { SendMessageBatchCommand, SQSClient } from '@aws-sdk/client-sqs';
import pMap from 'p-map';
import type { QueueName } from '../manifest.ts';
import { announcer, CLIENT_OPTIONS } from './client.ts';
import type { QueueMessage, Queues } from './ports.ts';

const BATCH_MESSAGES = 10;

const call = announcer('sqs');

export class SqsQueues implements Queues {
  // Otherwise the SDK follows the host in the queue's URL, whatever endpoint it was given.
  readonly #client = new SQSClient({ ...CLIENT_OPTIONS, useQueueUrlAsEndpoint: false });
  readonly #urls: Record<QueueName, string>;

  constructor(urls: Record<QueueName, string>) {
    this.#urls = urls;
  }

  async send(queue: QueueName, messages: readonly QueueMessage[]): Promise<void> {
    const starts = Array.from({ length: Math.ceil(messages.length / BATCH_MESSAGES) }, (_, n) => n * BATCH_MESSAGES);
    await pMap(starts, (start) => this.#sendBatch(queue, messages.slice(start, start + BATCH_MESSAGES)), {
      concurrency: 8,
    });
  }

  async #sendBatch(queue: QueueName, messages: readonly QueueMessage[]): Promise<void> {
    const Entries = messages.map((message, n) => ({
      Id: String(n),
      MessageBody: message.body,
      DelaySeconds: message.delaySeconds,
    }));
    const input = call('SendMessageBatch', { QueueUrl: this.#urls[queue], Entries });
    const { Failed = [] } = await this.#client.send(new SendMessageBatchCommand(input));
    if (Failed.length > 0) throw new Error(`SQS refused ${Failed.length} messages: ${Failed[0]?.Code}`);
  }
}
