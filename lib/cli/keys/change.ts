import type { KeyAct, ListedKey } from '../../master/keys/change.ts';
import { chunks } from '../../master/parallel.ts';
import { plain } from '../../salt/output/colour.ts';
import type { Client } from '../client.ts';
import { EXIT, FailedError } from '../errors.ts';
import type { OutputOptions } from '../options.ts';
import { show } from '../output.ts';
import { formatTable } from '../table.ts';
import { confirm, note, print, warn } from '../terminal.ts';
import { count, someOf } from '../words.ts';
import { idsByState, originOf } from './listing.ts';
import { keysToChange, type Narrowing, narrowed, OUTCOMES, STATE_NAMES } from './selection.ts';

const KEYS_PER_CALL = 100;

export interface ChangeOptions extends Narrowing, OutputOptions {
  readonly yes?: boolean;
}

function question(act: KeyAct, chosen: ListedKey[], matched: ListedKey[], retirement: readonly string[]): string {
  const rows = chosen.map((key) => ['', key.id, STATE_NAMES[key.state], key.finger, originOf(key)]);
  const lines = [`${count(chosen.length, 'key')} will be ${OUTCOMES[act]}:`, formatTable([], rows, plain)];
  // An id has one key, so accepting or rejecting another displaces it.
  const touched = new Set(chosen.filter((key) => act !== 'delete' || key.state === 'accepted').map(({ id }) => id));
  const lost = matched.filter((key) => key.state === 'accepted' && touched.has(key.id)).map(({ id }) => id);
  if (lost.length > 0) {
    lines.push(`The accepted key of ${someOf(lost)} stops working at once. Retirement then removes:`);
    lines.push(...retirement.map((step) => `  - ${step}`));
  }
  return [...lines, 'Proceed?'].join('\n');
}

function noMatch(match: string, matched: ListedKey[]): FailedError {
  if (matched.length === 0) return new FailedError(`no key matches ${match}`, '`saltern key` lists them all.');
  const states = [...new Set(matched.map(({ state }) => STATE_NAMES[state]))].join(' or ');
  return new FailedError(
    `the keys that match ${match} are ${states}, so nothing was changed`,
    'See them with `saltern key -f ID`, and name one with --only STATE or --only FINGERPRINT.',
  );
}

/** With no `match`, every key. Each goes by its fingerprint, so only what the operator was shown is changed. */
export async function changeKeys(
  client: Client,
  act: KeyAct,
  match: string | undefined,
  options: ChangeOptions,
): Promise<void> {
  const { keys: matched, retirement } = await client.call('read/keys', { match });
  const chosen = keysToChange(matched, act, options).sort((a, b) => a.id.localeCompare(b.id));
  if (chosen.length === 0) {
    const named = narrowed(matched, options.only);
    const doneBefore = named.length > 0 && named.every(({ state }) => state === OUTCOMES[act]);
    if (match !== undefined && !doneBefore) throw noMatch(match, matched);
    note(doneBefore ? `Already ${OUTCOMES[act]}: ${someOf(named.map(({ id }) => id))}` : `No keys to ${act}.`);
    return show(options, idsByState([]), () => {});
  }
  await confirm(question(act, chosen, matched, retirement), options);

  const changed: ListedKey[] = [];
  for (const part of chunks(chosen, KEYS_PER_CALL)) {
    const reply = await client.call('keys/change', { act, keys: part.map(({ id, finger }) => ({ id, finger })) });
    for (const key of part) {
      if (reply.changed.some(({ id, finger }) => id === key.id && finger === key.finger)) {
        changed.push(key);
        const which = key.state === 'denied' ? 'Denied key' : 'Key';
        if (!options.out) print(`${which} for minion ${key.id} ${OUTCOMES[act]}.`);
      } else {
        warn(`The key of ${key.id} changed meanwhile, and was left alone.`);
        process.exitCode = EXIT.failed;
      }
    }
  }
  const outcome = act === 'delete' ? changed : changed.map(({ id }) => ({ id, state: OUTCOMES[act] }));
  await show(options, idsByState(outcome), () => {});
}
