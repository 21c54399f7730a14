/** What Python would raise. The message names types and keys but no values, since a value may be a secret. */
export class PythonError extends Error {
  override readonly name: string = 'PythonError';
}

export class Unsupported extends PythonError {}

export function fail(reason: string): never {
  throw new PythonError(reason);
}

/** For what Python would do, and Saltern cannot do in the same way. */
export function unsupported(feature: string): never {
  throw new Unsupported(`${feature} is not supported`);
}
