import { readFile } from 'node:fs/promises';
import { SourceError } from '../../salt/source-error.ts';

const REASONS: Record<string, string> = {
  ENOENT: 'it does not exist',
  EACCES: 'permission denied',
  EISDIR: 'it is a folder, not a file',
  ENOTDIR: 'it is not a folder',
  ELOOP: 'it is a loop of symbolic links',
};

/** A failure of the file system as a fault of `file`; any other error is passed on. */
export function unreadable(error: unknown, file: string): unknown {
  const { code } = error as NodeJS.ErrnoException;
  return code ? new SourceError(`cannot be read: ${REASONS[code] ?? code}`, file) : error;
}

export async function readBytes(path: string, file = path): Promise<Buffer> {
  try {
    return await readFile(path);
  } catch (error) {
    throw unreadable(error, file);
  }
}

/** A config, list or key file as editors save them: UTF-8 or UTF-16, with or without a BOM, with any line ends. */
export async function readText(path: string, file = path): Promise<string> {
  const text = decodeText(await readBytes(path, file));
  // Another encoding does no harm in a comment; anywhere else we would have to guess what was meant.
  const damaged = text.split('\n').findIndex((line) => /[\0\uFFFD]/.test(line.replace(/(^|\s)#.*/, '')));
  if (damaged >= 0) throw new SourceError('this line is not UTF-8 text; save the file as UTF-8', file, damaged + 1);
  return text;
}

export function decodeText(bytes: Buffer): string {
  return new TextDecoder(encodingOf(bytes)).decode(bytes).replace(/\r\n?/g, '\n');
}

function encodingOf(bytes: Buffer): string {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return 'utf-16le';
  return bytes[0] === 0xfe && bytes[1] === 0xff ? 'utf-16be' : 'utf-8';
}
