import { channel } from 'node:diagnostics_channel';

export interface AwsCall {
  readonly service: string;
  readonly operation: string;
  readonly input: object;
}

const calls = channel('saltern:aws');

/** A stalled connection must fail while the function still has time to try again. */
export const CLIENT_OPTIONS = {
  maxAttempts: 4,
  requestHandler: { connectionTimeout: 3_000, socketTimeout: 15_000 },
} as const;

/** Tells whoever listens, such as the check of calls against IAM roles, of a call that is made or presigned. */
export function announce(service: string, operation: string, input: object): void {
  if (calls.hasSubscribers) calls.publish({ service, operation, input } satisfies AwsCall);
}

/** Announces a command's input and hands it on, for use as `new GetItemCommand(call('GetItem', {...}))`. */
export function announcer(service: string): <const Input extends object>(operation: string, input: Input) => Input {
  return (operation, input) => {
    announce(service, operation, input);
    return input;
  };
}

export function isAwsError(error: unknown, name: string): boolean {
  return error instanceof Error && error.name === name;
}

/** Most requests need one or two services, so the others' code is loaded on first use. */
export function lazily<T>(load: () => Promise<T>): () => Promise<T> {
  let loaded: Promise<T> | undefined;
  return () => {
    loaded ??= load();
    return loaded;
  };
}
