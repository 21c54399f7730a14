import type * as z from 'zod';
import type { OperatorScope } from '../../manifest.ts';
import type { Master } from '../master.ts';

/**
 * One call of the operator API. Its input and output are plain records, in which Salt's values are packed bytes.
 * `caller` is the IAM principal that API Gateway verified. A `Refusal` reaches the caller with its message.
 */
export interface Action<Schema extends z.ZodType = z.ZodType, Output = unknown> {
  readonly input: Schema;
  run(master: Master, input: z.output<Schema>, caller: string): Promise<Output>;
}

/** A feature's actions, by their path. The scope decides which IAM policy grants one. */
export type Actions = Record<`${OperatorScope}/${string}`, Action>;

export function action<Schema extends z.ZodType, Output>(
  input: Schema,
  run: (master: Master, input: z.output<Schema>, caller: string) => Promise<Output>,
): Action<Schema, Output> {
  return { input, run };
}

export type InputOf<A extends Action> = z.input<A['input']>;
export type OutputOf<A extends Action> = Awaited<ReturnType<A['run']>>;

/** One line of `saltern status`. */
export interface Check {
  name: string;
  ok: boolean;
  detail: string;
}
