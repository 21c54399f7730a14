/** Salt's palette, with the sequences that it writes. */
const CODES = {
  red: '0;31',
  green: '0;32',
  yellow: '0;33',
  blue: '0;34',
  magenta: '0;35',
  cyan: '0;36',
  lightRed: '0;1;31',
  lightGreen: '0;1;32',
  lightYellow: '0;1;33',
  lightBlue: '0;1;34',
  lightMagenta: '0;1;35',
  bold: '0;1',
} as const;

export type Colour = keyof typeof CODES;

export type Paint = (colour: Colour, text: string) => string;

export const coloured: Paint = (colour, text) => `\x1b[${CODES[colour]}m${text}\x1b[0;0m`;

export const plain: Paint = (_colour, text) => text;
