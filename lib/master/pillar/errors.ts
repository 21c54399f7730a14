/** Both messages reach the minion and `saltern status`, so they name the source and hold no secret. */

/** A source of pillar data did not answer, and may do so later. */
export class SourceUnavailable extends Error {
  override readonly name = 'SourceUnavailable';
  readonly retryAfterMs: number | undefined;

  constructor(message: string, options: { retryAfterMs?: number | undefined; cause?: unknown } = {}) {
    super(message, options);
    this.retryAfterMs = options.retryAfterMs;
  }
}

/** A source of pillar data refused, and waiting a few seconds will not help. */
export class SourceFailed extends Error {
  override readonly name = 'SourceFailed';
}
