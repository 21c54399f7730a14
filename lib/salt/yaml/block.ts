/** The text of a `|` or `>` block. libyaml and the `yaml` package differ on lines of spaces and on the end of the file. */
import type { CST } from 'yaml';

export function blockText(source: string, block: CST.BlockScalar): string {
  const header = /^[|>][-+\d]*/.exec(source.slice(block.offset, block.offset + 3))?.[0] ?? '';
  const given = /\d/.exec(header);
  let indent = given ? block.indent + Number(given[0]) : undefined;
  let text = '';
  /** The line breaks since the latest line of text. */
  let breaks = '';
  let previous: string | undefined;

  for (let start = source.indexOf('\n', block.offset) + 1; start > 0; ) {
    const end = source.indexOf('\n', start);
    const line = source.slice(start, end < 0 ? undefined : end);
    const spaces = line.search(/[^ ]|$/);
    if (spaces < line.length) {
      if (indent === undefined && block.source.trim() === '') break;
      indent ??= Math.max(spaces, 1);
      if (spaces < indent) break;
    }
    const content = indent === undefined ? '' : line.slice(indent);
    if (content !== '') {
      const folds =
        header.startsWith('>') && previous !== undefined && !/^[ \t]/.test(previous) && !/^[ \t]/.test(content);
      text += (folds ? breaks.slice(1) || ' ' : breaks) + content;
      breaks = '';
      previous = content;
    }
    if (end >= 0) breaks += '\n';
    start = end + 1;
  }
  if (header.includes('+')) return text + breaks;
  return header.includes('-') || previous === undefined ? text : text + breaks.slice(0, 1);
}
