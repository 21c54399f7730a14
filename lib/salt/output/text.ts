/** What a minion wrote may hold anything, and must stay text in a terminal. */

/** Controls, but for tab and newline; and the marks that reorder a line. */
const CONTROLS = /[^\P{Cc}\t\n]|[\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

function escaped(character: string): string {
  const code = character.charCodeAt(0);
  return code > 0xff ? `\\u${code.toString(16)}` : `\\x${code.toString(16).padStart(2, '0')}`;
}

/** Text of any number of lines, with its control characters spelt out. */
export function printable(text: string): string {
  return text.replaceAll('\r\n', '\n').replace(CONTROLS, escaped);
}

/** The same for a name, which must not forge a second line or column. */
export function printableLine(text: string): string {
  return text.replace(CONTROLS, escaped).replace(/[\t\n]/g, escaped);
}

/** Python's `splitlines`, with each line made printable. */
export function printableLines(text: string): string[] {
  // biome-ignore lint/suspicious/noControlCharactersInRegex: these end a line in Python
  const lines = text.split(/\r\n|[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]/);
  if (lines.at(-1) === '') lines.pop();
  return lines.map(printable);
}

/** JSON that means the same, with the controls that JSON itself allows escaped too. */
export function printableJson(json: string): string {
  return json.replace(CONTROLS, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
}
