/** The request is wrong or not allowed, and sending it again will not help. Its message goes to the caller. */
export class Refusal extends Error {
  override readonly name = 'Refusal';

  constructor(
    message: string,
    readonly status: 400 | 401 | 403 | 404 | 409 | 413 = 400,
  ) {
    super(message);
  }
}

/** Not now, but later may do. Its message goes to the caller, with status 503. */
export class Unavailable extends Error {
  override readonly name = 'Unavailable';
}
