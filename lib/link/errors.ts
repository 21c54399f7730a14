/** The master said no, and would say so again. */
export class LinkRefused extends Error {
  override readonly name = 'LinkRefused';

  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}

/** No answer came in time. The same message may succeed later. */
export class MasterUnreachable extends Error {
  override readonly name = 'MasterUnreachable';
}

/** Something that the operator gave a link is wrong: its endpoint, token file, state directory or ports. */
export class LinkSetupError extends Error {
  override readonly name = 'LinkSetupError';
}

export function reasonOf(error: unknown): string {
  // A name with several addresses fails with an empty message.
  if (error instanceof AggregateError) return error.errors.map(reasonOf).join('; ');
  return error instanceof Error ? error.message : String(error);
}
