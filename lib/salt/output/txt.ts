import { str } from '../python/text.ts';
import type { Value } from '../value.ts';
import { decoded } from './data.ts';
import { printableLine, printableLines } from './text.ts';

/** Each line of a return after its minion's id, for `grep`. */
export function formatTxt(id: string, value: Value): string {
  return printableLines(str(decoded(value)))
    .map((line) => `${printableLine(id)}: ${line}`)
    .join('\n');
}
