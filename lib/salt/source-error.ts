/** A fault in a file that the user wrote. */
export class SourceError extends Error {
  override readonly name = 'SourceError';

  constructor(
    readonly reason: string,
    readonly file: string,
    readonly line?: number,
  ) {
    super(`${file}${line === undefined ? '' : `:${line}`}: ${reason}`);
  }
}
