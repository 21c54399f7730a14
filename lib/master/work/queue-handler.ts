import sqsPartialBatchFailure from '@middy/sqs-partial-batch-failure';
import type { SQSBatchResponse, SQSEvent } from 'aws-lambda';
import { type Handler, handlerOf } from '../http/handlers.ts';
import type { MasterSource } from '../live.ts';
import { type Master, messageOf } from '../master.ts';
import { promptSchema } from './prompt.ts';
import type { AnyTask } from './task.ts';
import { work } from './worker.ts';

/** A step that fails is noted on its item. A message fails only if it is no prompt, or the table cannot be reached. */
export function queueHandler(source: MasterSource, tasks: readonly AnyTask[]): Handler<SQSEvent, SQSBatchResponse> {
  const take = async (master: Master, body: string): Promise<void> => {
    try {
      await work(master, tasks, promptSchema.parse(JSON.parse(body)));
    } catch (error) {
      master.log.warn('queue message failed', { error: messageOf(error) });
      throw error;
    }
  };
  // The middleware turns the settled results into the batch's response.
  return handlerOf<SQSEvent, unknown>(source, (master, { Records }) =>
    Promise.allSettled(Records.map(({ body }) => take(master, body))),
  ).use(sqsPartialBatchFailure({ logger: () => {} })) as Handler<SQSEvent, SQSBatchResponse>;
}
