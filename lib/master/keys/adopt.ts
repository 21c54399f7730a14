import { parsePublicKey } from '../../salt/wire/rsa.ts';
import { expectMinion } from '../delivery/roll-call.ts';
import { Refusal } from '../errors.ts';
import { type Master, randomId } from '../master.ts';
import { DAY } from '../time.ts';
import { type KeyState, keysOf } from './change.ts';
import { blankMinion, isValidId, type Minion, minions } from './minion.ts';
import { accepted, pending, rejected, withDenied } from './transitions.ts';

type Adoption = 'added' | 'unchanged' | 'conflict';

/** Takes over one key of a stock master. It never changes a key that Saltern has accepted or rejected. */
export async function adoptKey(
  master: Master,
  { id, pem: text, state }: { id: string; pem: string; state: KeyState },
  caller: string,
): Promise<Adoption> {
  const pem = parsePublicKey(text)?.pem;
  if (!isValidId(id)) throw new Refusal(`${JSON.stringify(id)} is not a valid minion id`);
  if (!pem) throw new Refusal(`the key of ${id} is not an RSA public key in PEM`);

  const moment = { now: master.now(), salt: randomId(master) };
  const key = { pem, at: moment.now, source: 'import' };
  const decider = { by: caller, operator: true };
  const adopt = (minion: Minion): Minion | Adoption => {
    const listed = keysOf(minion).find((other) => other.pem === pem);
    if (listed?.state === state || (listed && state === 'denied')) return 'unchanged';
    if (state === 'denied') return withDenied(minion, key);
    if (minion.state === 'accepted' || minion.state === 'rejected') return 'conflict';
    if (state === 'accepted') return accepted(minion, key, decider, moment.now);
    return state === 'pending' ? pending(minion, key, moment.now) : rejected(minion, key, decider, moment);
  };

  let outcome = 'added' as Adoption;
  await master.store.update(minions, { id }, (minion) => {
    const next = adopt(minion ?? blankMinion(id, moment));
    outcome = typeof next === 'string' ? next : 'added';
    return typeof next === 'string' ? undefined : next;
  });
  // A running minion does not notice that its master was replaced, so it has to be called.
  if (outcome === 'added' && state === 'accepted') await expectMinion(master, { id, until: moment.now + 30 * DAY });
  return outcome;
}
