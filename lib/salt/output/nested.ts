import { str } from '../python/text.ts';
import { type Dict, isDict, type Value } from '../value.ts';
import { type Paint, plain } from './colour.ts';
import { decoded, sortedEntries } from './data.ts';
import { printableLine, printableLines } from './text.ts';

export interface NestedOptions {
  readonly paint?: Paint;
  readonly indent?: number;
  /** The keys of a failed return are red. */
  readonly failed?: boolean;
}

/** Salt's default outputter. */
export function formatNested(data: Value, { paint = plain, indent = 0, failed = false }: NestedOptions = {}): string {
  const lines: string[] = [];

  function addList(list: Value[], margin: string): void {
    for (const item of list) {
      const nests = Array.isArray(item) || isDict(item);
      if (nests) lines.push(margin + paint(failed ? 'red' : 'green', '|_'));
      add(item, nests ? `${margin}  ` : margin, '- ');
    }
  }

  function addDict(dict: Dict, margin: string): void {
    const colour = failed ? 'red' : 'cyan';
    if (margin) lines.push(margin + paint(colour, '----------'));
    for (const [key, member] of sortedEntries(dict)) {
      lines.push(`${margin}${paint(colour, printableLine(str(key)))}:`);
      add(member, `${margin}    `, '');
    }
  }

  function add(value: Value, margin: string, bullet: string): void {
    if (Array.isArray(value)) addList(value, margin);
    else if (isDict(value)) addDict(value, margin);
    else if (typeof value !== 'string') lines.push(margin + paint('lightYellow', bullet + str(value)));
    else {
      for (const [index, line] of printableLines(value).entries()) {
        lines.push(margin + paint('green', (index === 0 ? bullet : ' '.repeat(bullet.length)) + line));
      }
    }
  }

  add(decoded(data), ' '.repeat(indent), '');
  return lines.join('\n');
}
