export const EXIT = { ok: 0, failed: 1, wrongCall: 2, interrupted: 130 } as const;

/** An error that the user can act on. It is printed without a stack, and its `hint` says what to do next. */
export abstract class CliError extends Error {
  abstract readonly exitStatus: number;

  constructor(
    message: string,
    readonly hint?: string,
  ) {
    super(message);
  }
}

/** The command was understood, and a minion or a check failed. */
export class FailedError extends CliError {
  override readonly name = 'FailedError';
  readonly exitStatus = EXIT.failed;
}

export class UsageError extends CliError {
  override readonly name = 'UsageError';
  readonly exitStatus = EXIT.wrongCall;
}

/** No master was found, or it did not answer. */
export class NoMasterError extends CliError {
  override readonly name = 'NoMasterError';
  readonly exitStatus = EXIT.wrongCall;
}

/** The master answered with an error. 409 and 422 mean that a sound call failed a check. */
export class RefusedError extends CliError {
  override readonly name = 'RefusedError';
  readonly exitStatus: number;

  constructor(
    readonly status: number,
    message: string,
    hint?: string,
  ) {
    super(message, hint);
    this.exitStatus = status === 409 || status === 422 ? EXIT.failed : EXIT.wrongCall;
  }
}

export function messageOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  // A failed connection to a name with several addresses has a code and no message.
  return error.message || (error as NodeJS.ErrnoException).code || error.name;
}
