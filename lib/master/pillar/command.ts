/** The `_pillar` request. */
import { truthy } from '../../salt/python/compare.ts';
import type { Value } from '../../salt/value.ts';
import { pack } from '../../salt/wire/msgpack.ts';
import { encrypt, publicKeyOf, sign } from '../../salt/wire/rsa.ts';
import { KEY_BYTES, seal } from '../../salt/wire/seal.ts';
import { noteSignOfLife } from '../consul/schedule.ts';
import { masterKey } from '../keys/master-key.ts';
import type { Master } from '../master.ts';
import { MINION_DATA } from '../minion-data/minion-data.ts';
import type { Command, MinionRequest, Reply } from '../requests/request.ts';
import { stash, unstash } from '../store/stash.ts';
import { MINUTE, SECOND } from '../time.ts';
import { prompt, schedule } from '../work/prompt.ts';
import { attemptPillar, outageText, requestOf } from './attempt.ts';
import { conclude } from './conclude.ts';
import { SourceFailed } from './errors.ts';
import { nextTry, PENDING, type Pending } from './pending.ts';

const WAIT: Reply = { againInSeconds: 1 };

/** A minion sends a request three times, a minute apart, with the same nonce. */
const KEEP_MS = 4 * MINUTE;

/** How late a worker may be before its message counts as lost. The sweep would come too late for the minion. */
const LATE_MS = 5 * SECOND;

export const servePillar: Command = async (master, message) => {
  const { load, nonce, sender, config } = message;
  if (truthy(load.get('ext') ?? null)) {
    return signed(master, message, outageText('on-demand ext_pillars are not supported'));
  }
  const request = requestOf(sender.id, load);
  const place = { id: sender.id, ticket: `${sender.incarnation}/${nonce}` };
  const giveUpAt = master.now() + config.pillar.waitMs;
  const [pending, stored] = await master.store.getBoth([PENDING, place], [MINION_DATA, place]);
  if (pending) return resume(master, message, pending.item);

  const [attempt] = await Promise.all([attemptPillar(master, request), noteSignOfLife(master, config, sender)]);
  // Without a nonce, a later request could not be told from this one.
  const next = nonce && nextTry(attempt, { tries: 0, giveUpAt }, master);
  if (!next) return signed(master, message, await conclude(master, config, request, attempt, { stored }));

  const expiresAt = master.now() + KEEP_MS;
  await schedule(master, PENDING, {
    ...place,
    ...next,
    giveUpAt,
    expiresAt,
    load: await stash(master, load, expiresAt),
  });
  return WAIT;
};

async function resume(master: Master, message: MinionRequest, pending: Pending): Promise<Reply> {
  if (pending.answer) return signed(master, message, await unstash(master, pending.answer));
  if (master.now() > pending.giveUpAt + LATE_MS) {
    const attempt = { outage: new SourceFailed(pending.cause) };
    return signed(
      master,
      message,
      await conclude(master, message.config, requestOf(pending.id, message.load), attempt),
    );
  }
  if (master.now() > (pending.dueAt ?? 0) + LATE_MS) await prompt(master, PENDING, pending);
  return WAIT;
}

/** Sealed with a fresh key that only this minion can read, and signed together with the request's nonce. */
async function signed(master: Master, { sender, nonce, algorithms }: MinionRequest, pillar: Value): Promise<Reply> {
  const secret = master.randomBytes(KEY_BYTES);
  const key = encrypt(publicKeyOf(sender.key), secret.toString('base64'), algorithms);
  const data = pack({ key, pillar, nonce });
  const sig = sign((await masterKey(master)).privateKey, data, algorithms);
  return { plain: { key, pillar: seal(secret, { data, sig }) } };
}
