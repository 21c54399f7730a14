import { Duration } from 'aws-cdk-lib';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import { Queue, QueueEncryption } from 'aws-cdk-lib/aws-sqs';
import { Construct } from 'constructs';
import { QUEUE, QUEUES, type QueueName, visibilitySeconds } from '../manifest.ts';

export class Queues extends Construct {
  readonly byName: Record<QueueName, Queue>;
  readonly deadLetters: Queue;

  constructor(scope: Construct, key: IKey | undefined) {
    super(scope, 'Queues');
    const protection = {
      enforceSSL: true,
      ...(key ? { encryptionMasterKey: key } : { encryption: QueueEncryption.SQS_MANAGED }),
    };
    this.deadLetters = new Queue(this, 'DeadLetters', { ...protection, retentionPeriod: Duration.days(14) });
    const queue = (name: QueueName): Queue =>
      new Queue(this, name, {
        ...protection,
        visibilityTimeout: Duration.seconds(visibilitySeconds(name)),
        deadLetterQueue: { queue: this.deadLetters, maxReceiveCount: QUEUE.maxReceives },
      });
    this.byName = Object.fromEntries(QUEUES.map((name) => [name, queue(name)])) as Record<QueueName, Queue>;
  }
}
