/** Results go to standard output; everything that is said about them goes to standard error. */
import { coloured, type Paint, plain } from '../salt/output/colour.ts';
import { printable } from '../salt/output/text.ts';
import { FailedError, UsageError } from './errors.ts';

export function paintFor(stream: NodeJS.WriteStream = process.stdout): Paint {
  const { FORCE_COLOR, NO_COLOR, TERM } = process.env;
  if (FORCE_COLOR) return FORCE_COLOR === '0' ? plain : coloured;
  return stream.isTTY && !NO_COLOR && TERM !== 'dumb' ? coloured : plain;
}

let progressShown = false;

/** One line on a terminal, which the next output replaces. With no text, it is only cleared. */
export function progress(text = ''): void {
  if (!process.stderr.isTTY || process.env.TERM === 'dumb' || !(text || progressShown)) return;
  process.stderr.write(`\r\x1b[K${printable(text).slice(0, (process.stderr.columns || 80) - 1)}`);
  progressShown = text !== '';
}

/** Prints what an outputter or `formatTable` made: it is escaped already, and may hold colour. */
export function printFormatted(text: string): void {
  progress();
  if (text) process.stdout.write(`${text}\n`);
}

export function print(text: string): void {
  progress();
  process.stdout.write(`${printable(text)}\n`);
}

export function note(text: string): void {
  progress();
  process.stderr.write(`${printable(text)}\n`);
}

export function warn(text: string): void {
  progress();
  process.stderr.write(`${paintFor(process.stderr)('red', printable(text))}\n`);
}

/** Returns once the user has agreed. The answer may come from a pipe, as it may for `salt-key`. */
export async function confirm(question: string, options: { readonly yes?: boolean }): Promise<void> {
  if (options.yes) return;
  const { createInterface } = await import('node:readline');
  process.stderr.write(`${printable(question)} [y/N] `);
  const lines = createInterface({ input: process.stdin });
  const answer = await lines[Symbol.asyncIterator]().next();
  lines.close();
  if (answer.done || !process.stdin.isTTY) process.stderr.write('\n');
  if (answer.done) throw new UsageError('nobody answered, so nothing was changed', 'Pass --yes to go ahead unasked.');
  if (!/^y(es)?$/i.test(answer.value.trim())) throw new FailedError('not confirmed, so nothing was changed');
}
