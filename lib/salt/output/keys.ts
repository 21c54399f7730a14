import { type Colour, type Paint, plain } from './colour.ts';
import { printable, printableLine } from './text.ts';

/** In the order that `salt-key` prints them. */
const SECTIONS = {
  local: { heading: 'Local Keys:', headingColour: 'lightMagenta', colour: 'magenta' },
  minions: { heading: 'Accepted Keys:', headingColour: 'lightGreen', colour: 'green' },
  minions_denied: { heading: 'Denied Keys:', headingColour: 'lightMagenta', colour: 'magenta' },
  minions_pre: { heading: 'Unaccepted Keys:', headingColour: 'lightRed', colour: 'red' },
  minions_rejected: { heading: 'Rejected Keys:', headingColour: 'lightBlue', colour: 'blue' },
} as const satisfies Record<string, { heading: string; headingColour: Colour; colour: Colour }>;

export type KeySection = keyof typeof SECTIONS;

export interface KeyLine {
  readonly section: KeySection;
  readonly id: string;
  /** Its fingerprint, or the key itself. */
  readonly detail?: string;
}

/** The listing of `salt-key`. A section with no keys is left out, unless `always` names it. */
export function formatKeys(keys: readonly KeyLine[], always: readonly KeySection[] = [], paint: Paint = plain): string {
  const sorted = keys.toSorted((a, b) => Number(a.id > b.id) - Number(a.id < b.id));
  return Object.entries(SECTIONS)
    .flatMap(([name, { heading, headingColour, colour }]) => {
      const lines = sorted
        .filter((key) => key.section === name)
        .map(({ id, detail }) => paint(colour, printableLine(id) + (detail ? `:  ${printable(detail)}` : '')));
      return lines.length > 0 || always.includes(name as KeySection) ? [paint(headingColour, heading), ...lines] : [];
    })
    .join('\n');
}
