import { InvokeCommand, LambdaClient } from '@aws-sdk/client-lambda';
import { announcer, CLIENT_OPTIONS } from './client.ts';
import type { Functions } from './ports.ts';

const call = announcer('lambda');

export class LambdaFunctions implements Functions {
  readonly #client = new LambdaClient(CLIENT_OPTIONS);

  async invoke(name: string, payload: string, signal?: AbortSignal): Promise<{ failed: boolean; payload: string }> {
    const input = call('Invoke', { FunctionName: name, Payload: Buffer.from(payload) });
    const reply = await this.#client.send(new InvokeCommand(input), { abortSignal: signal });
    return { failed: reply.FunctionError !== undefined, payload: reply.Payload?.transformToString() ?? '' };
  }
}
