import { randomUUID } from 'node:crypto';
import { readFile, rename, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';

/** The state directory cannot be used, and the message says what to do. */
export class StateError extends Error {
  override readonly name = 'StateError';
}

/** Replaces a private file in one step, so that a kill leaves the old content or the new. */
export async function replaceFile(path: string, content: string | Buffer): Promise<void> {
  const draft = join(dirname(path), `.draft-${randomUUID()}`);
  await writeFile(draft, content, { mode: 0o600, flush: true });
  await rename(draft, path);
}

/** For `catch`: a missing file becomes `undefined`. */
export function unlessMissing(error: NodeJS.ErrnoException): undefined {
  if (error.code !== 'ENOENT') throw error;
}

export async function readJson(path: string): Promise<unknown> {
  const text = await readFile(path, 'utf8').catch(unlessMissing);
  try {
    return text === undefined ? undefined : JSON.parse(text);
  } catch {
    // The parser's message would quote the file, which holds secrets.
    throw new StateError(`${path} is damaged: it is not JSON`);
  }
}
