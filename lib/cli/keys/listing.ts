import type { KeyState, ListedKey } from '../../master/keys/change.ts';
import { formatKeys, type KeyLine, type KeySection } from '../../salt/output/keys.ts';
import type { OutputOptions } from '../options.ts';
import { show } from '../output.ts';
import { paintFor, printFormatted } from '../terminal.ts';
import { relativeTime } from '../words.ts';

const SECTIONS = {
  accepted: 'minions',
  pending: 'minions_pre',
  rejected: 'minions_rejected',
  denied: 'minions_denied',
} as const satisfies Record<KeyState, KeySection>;

/** What tells two keys of one id apart. */
export function originOf({ at, source, token }: ListedKey): string {
  return [relativeTime(at), source && `from ${source}`, token && `by token ${token}`].filter(Boolean).join(' ');
}

/** As `salt-key --out json`: the ids in each state. */
export function idsByState(keys: readonly Pick<ListedKey, 'id' | 'state'>[]): Record<string, string[]> {
  const idsIn = (state: string) => [...new Set(keys.filter((key) => key.state === state).map(({ id }) => id))].sort();
  return Object.fromEntries(Object.entries(SECTIONS).map(([state, section]) => [section, idsIn(state)]));
}

function lineOf(key: ListedKey, detail?: string): KeyLine {
  return { section: SECTIONS[key.state], id: key.id, detail };
}

export function showIds(
  keys: readonly ListedKey[],
  states: readonly KeyState[],
  options: OutputOptions,
): Promise<void> {
  const lines = keys.map((key) => lineOf(key, key.state === 'denied' ? `${key.finger}  ${originOf(key)}` : undefined));
  const sections = states.map((state) => SECTIONS[state]);
  return show(options, idsByState(keys), () => printFormatted(formatKeys(lines, sections, paintFor())));
}

/** Fingerprints or public keys, by state and id. An id may have several denied keys, so those are lists. */
export function showDetails(
  keys: readonly ListedKey[],
  master: Pick<ListedKey, 'finger' | 'pem'> | undefined,
  detail: 'finger' | 'pem',
  options: OutputOptions,
): Promise<void> {
  const data: Record<string, Map<string, string | string[]>> = {};
  const lines: KeyLine[] = [];
  if (master) {
    data.local = new Map([['master.pub', master[detail]]]);
    lines.push({ section: 'local', id: 'master.pub', detail: master[detail] });
  }
  for (const key of keys) {
    const section = data[SECTIONS[key.state]] ?? new Map();
    const denied = key.state === 'denied';
    data[SECTIONS[key.state]] = section.set(
      key.id,
      denied ? [...(section.get(key.id) ?? []), key[detail]] : key[detail],
    );
    lines.push(lineOf(key, denied && detail === 'finger' ? `${key.finger}  ${originOf(key)}` : key[detail]));
  }
  return show(options, data, () => printFormatted(formatKeys(lines, [], paintFor())));
}
