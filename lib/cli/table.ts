import type { Colour, Paint } from '../salt/output/colour.ts';
import { printableLine } from '../salt/output/text.ts';
import { paintFor, printFormatted } from './terminal.ts';

export type Cell = string | number | undefined | { readonly text: string; readonly colour: Colour };

type Rows = readonly (readonly Cell[])[];

function textOf(cell: Cell): string {
  return printableLine(typeof cell === 'object' ? cell.text : String(cell ?? '-'));
}

/** Aligned columns with no borders, so that `grep` and `awk` can read them. With no headings, it has no first line. */
export function formatTable(headings: readonly string[], rows: Rows, paint: Paint): string {
  const header = headings.map((text): Cell => ({ text: text.toUpperCase(), colour: 'bold' }));
  const lines = header.length > 0 ? [header, ...rows] : rows;
  const widths: number[] = [];
  for (const line of lines) {
    for (const [column, cell] of line.entries()) widths[column] = Math.max(widths[column] ?? 0, textOf(cell).length);
  }
  const formatCell = (cell: Cell, column: number): string => {
    const text = textOf(cell);
    const padding = ' '.repeat((widths[column] ?? 0) - text.length);
    return (typeof cell === 'object' ? paint(cell.colour, text) : text) + padding;
  };
  return lines.map((line) => line.map(formatCell).join('  ').trimEnd()).join('\n');
}

export function printTable(headings: readonly string[], rows: Rows): void {
  printFormatted(formatTable(headings, rows, paintFor()));
}
