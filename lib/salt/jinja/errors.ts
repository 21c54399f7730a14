import { PythonError, Unsupported } from '../python/errors.ts';
import { SourceError } from '../source-error.ts';

/** What a `salt[...]` function throws to have the file and line of its call added. */
export class TemplateFault extends Error {
  override readonly name = 'TemplateFault';
}

/** The template may be sound, and Salt may render it, but it uses something that Saltern lacks. */
export class UnsupportedError extends SourceError {}

/** V8's own limits, which only a value that slipped past ours can reach. */
const ENGINE_LIMITS =
  /^(Maximum call stack|Invalid (string|array) length|Invalid regular expression|Generator is already)/;

/** Gives a fault of the template its place. Any other exception belongs to the host, and is returned as it is. */
export function located(error: unknown, file: string, line: number): unknown {
  if (error instanceof Unsupported) return new UnsupportedError(error.message, file, line);
  if (error instanceof PythonError || error instanceof TemplateFault) return new SourceError(error.message, file, line);
  const limit = error instanceof Error ? ENGINE_LIMITS.exec(error.message) : null;
  return limit ? new SourceError('a value or an expression is too large or too deeply nested', file, line) : error;
}
