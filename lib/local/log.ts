import { closeSync, openSync, renameSync, statSync, writeSync } from 'node:fs';
import { format } from 'node:util';

const MAX_BYTES = 64 * 1024 * 1024;

/**
 * Sends to a file what Lambda would send to CloudWatch: the console, and the JSON lines that the logger and the
 * metrics write straight to the streams. What the command itself prints still reaches the terminal.
 * A full log is kept as `<file>.1`.
 */
export function divertLogs(file: string): void {
  const toTerminal = process.stderr.write.bind(process.stderr);
  let descriptor = openSync(file, 'a', 0o600);
  let size = statSync(file).size;

  function append(text: string): void {
    try {
      if (size > MAX_BYTES) {
        const full = descriptor;
        renameSync(file, `${file}.1`);
        descriptor = openSync(file, 'a', 0o600);
        size = 0;
        closeSync(full);
      }
      size += writeSync(descriptor, text);
    } catch {
      // A full disk must neither fail the request that logged nor hide the line.
      toTerminal(text);
    }
  }

  for (const level of ['debug', 'log', 'info', 'warn', 'error'] as const) {
    console[level] = (...values) => append(`${new Date().toISOString()} ${format(...values)}\n`);
  }
  for (const stream of [process.stdout, process.stderr]) {
    const write = stream.write.bind(stream) as (chunk: unknown, ...rest: unknown[]) => boolean;
    stream.write = (chunk: unknown, ...rest: unknown[]) => {
      if (typeof chunk !== 'string' || !chunk.startsWith('{"')) return write(chunk, ...rest);
      append(chunk);
      const done = rest.at(-1);
      if (typeof done === 'function') process.nextTick(done);
      return true;
    };
  }
}
