/** Which of the keys that match an id a command is about. */
import { InvalidArgumentError } from 'commander';
import type { KeyAct, KeyState, ListedKey } from '../../master/keys/change.ts';
import { UsageError } from '../errors.ts';

export const STATE_NAMES = {
  accepted: 'accepted',
  denied: 'denied',
  pending: 'unaccepted',
  rejected: 'rejected',
} as const satisfies Record<KeyState, string>;

export const ALL_STATES = Object.keys(STATE_NAMES) as KeyState[];

/** `salt-key` goes by the first letters. */
const PREFIXES = {
  acc: 'accepted',
  den: 'denied',
  pre: 'pending',
  pen: 'pending',
  un: 'pending',
  rej: 'rejected',
} as const;

export function stateNamed(text: string): KeyState | undefined {
  return Object.entries(PREFIXES).find(([prefix]) => text.toLowerCase().startsWith(prefix))?.[1];
}

export type Only = { readonly state: KeyState } | { readonly finger: string };

export function parseOnly(text: string): Only {
  if (/^[0-9a-f]{2}(:[0-9a-f]{2})+$/i.test(text)) return { finger: text.toLowerCase() };
  const state = stateNamed(text);
  if (state) return { state };
  throw new InvalidArgumentError('Give a state, such as denied, or the start of a fingerprint, such as 3f:a0:1c.');
}

export interface Narrowing {
  readonly only?: Only;
  readonly includeAll?: boolean;
  readonly includeAccepted?: boolean;
  readonly includeRejected?: boolean;
  readonly includeDenied?: boolean;
}

export function narrowed(keys: readonly ListedKey[], only: Only | undefined): ListedKey[] {
  return keys.filter(
    (key) => !only || ('state' in only ? key.state === only.state : key.finger.startsWith(only.finger)),
  );
}

export const OUTCOMES = { accept: 'accepted', reject: 'rejected', delete: 'deleted' } as const;

/** As in Salt, only unaccepted keys are accepted or rejected, unless more are asked for. */
export function keysToChange(matched: readonly ListedKey[], act: KeyAct, options: Narrowing): ListedKey[] {
  const keys = narrowed(matched, options.only);
  if (act === 'delete') return keys;
  const included: Record<KeyState, unknown> = {
    pending: true,
    accepted: options.includeAccepted || options.includeAll,
    rejected: options.includeRejected || options.includeAll,
    denied: options.includeDenied,
  };
  const chosen = keys.filter(({ state }) => state !== OUTCOMES[act] && (options.only || included[state]));
  const seen = new Set<string>();
  for (const { id } of chosen) {
    if (seen.has(id)) {
      throw new UsageError(
        `several keys claim to be ${id}, and only one can be ${OUTCOMES[act]}`,
        'See them with `saltern key -f ID`, and name one with --only FINGERPRINT.',
      );
    }
    seen.add(id);
  }
  return chosen;
}
