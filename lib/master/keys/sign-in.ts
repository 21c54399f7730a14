import { createHash } from 'node:crypto';
import { bytesOf, type Dict, dictOf, type Loose, textOf } from '../../salt/value.ts';
import { BAD_LOAD, type Envelope, readAlgorithms } from '../../salt/wire/envelope.ts';
import { pack } from '../../salt/wire/msgpack.ts';
import {
  type Algorithms,
  decrypt,
  encrypt,
  type PublicKey,
  parsePublicKey,
  sign,
  signX931,
} from '../../salt/wire/rsa.ts';
import type { Config } from '../config/config.ts';
import { Unavailable } from '../errors.ts';
import { fireEvent } from '../events/fire.ts';
import { type Link, links, publishKey, unknownLink } from '../links/link.ts';
import { type Master, randomId } from '../master.ts';
import { currentConfig } from '../releases/current.ts';
import { briefly } from '../store/cache.ts';
import { takePlace } from '../store/quota.ts';
import { SECOND } from '../time.ts';
import { notice } from '../work/notices.ts';
import { prompt } from '../work/prompt.ts';
import { type Admission, admit } from './admission.ts';
import { listMinions } from './fleet.ts';
import { type MasterKey, masterKey } from './master-key.ts';
import { blankMinion, digestOf, isValidId, type Minion, minions, type PresentedKey, requestKey } from './minion.ts';

/** What the link says of the connection. */
export interface Arrival {
  link: string;
  publishPort: number;
  source: string | undefined;
}

type Outcome = { act: 'accept'; minion: Minion; link: Link } | { act: Exclude<Admission['act'], 'accept'> | 'full' };

const MAX_CONFLICTS = 8;

/** Answers `_auth`. A refusal makes a minion exit, so a passing fault is thrown, and never answered with one. */
export async function signIn(master: Master, envelope: Envelope, load: Dict, arrival: Arrival): Promise<Loose> {
  const [config, own] = await Promise.all([currentConfig(master), masterKey(master)]);
  const id = load.get('id');
  if (envelope.version < config.keys.minimumAuthVersion) {
    const who = isValidId(id) ? id : 'a minion';
    await notice(
      master,
      'protocol',
      `${who} speaks protocol ${envelope.version}: upgrade it, or set minimum_auth_version: 2`,
    );
    return BAD_LOAD;
  }
  const algorithms = readAlgorithms(load);
  if (typeof algorithms === 'string') return { enc: 'clear', load: { ret: algorithms } };

  const signed = (inner: Record<string, Loose | undefined>): Loose => {
    const bytes = pack({ ...inner, nonce: load.get('nonce') ?? null });
    return { enc: 'clear', load: bytes, sig: sign(own.privateKey, bytes, algorithms) };
  };
  const key = parsePublicKey(textOf(load.get('pub')) ?? '');
  if (!isValidId(id) || !key) {
    master.log.warn('sign-in refused', {
      link: arrival.link,
      reason: key ? 'invalid minion id' : 'unusable public key',
    });
    return signed({ ret: false });
  }

  const outcome = await decide(master, config, id, key, dictOf(load.get('autosign_grains')), arrival);
  if (config.keys.authEvents) {
    const result = outcome.act === 'accept' || outcome.act === 'pend';
    await fireEvent(master, { tag: 'salt/auth', data: { result, act: outcome.act, id, pub: key.pem } });
  }
  if (outcome.act !== 'accept') return signed({ ret: outcome.act === 'full' ? 'full' : outcome.act !== 'reject' });

  const aes = publishKey(master, outcome.link).toString('base64');
  const session = requestKey(master, outcome.minion, key.pem, arrival.link).toString('base64');
  return signed({
    enc: 'pub',
    // 3007 compares it, as sent, with a trimmed copy.
    pub_key: own.publicPem.trimEnd(),
    pub_sig: config.keys.masterSignPubkey ? own.signature : undefined,
    publish_port: arrival.publishPort,
    aes: encrypt(key.object, aes, algorithms),
    session: encrypt(key.object, session, algorithms),
    sig: await vouchers.get(master, `${digestOf(own.publicPem)} ${createHash('sha256').update(aes).digest('hex')}`),
    token: echoToken(load, own, key, algorithms),
  });
}

/** The master's signature of a publish key is the same for every minion of a link, which saves a third of the RSA work. */
const vouchers = briefly(600 * SECOND, async (master, key) =>
  signX931((await masterKey(master)).privateKey, key.slice(key.indexOf(' ') + 1)),
);

/** A token that does not decrypt was meant for another master's key. The minion finds that out from the reply. */
function echoToken(load: Dict, own: MasterKey, key: PublicKey, algorithms: Algorithms): Buffer | undefined {
  const sent = bytesOf(load.get('token'));
  const token = sent && decrypt(own.privateKey, sent, algorithms);
  // A minion's token is a key string; a longer text might not fit the minion's own key.
  return token && token.length <= 76 ? encrypt(key.object, token, algorithms) : undefined;
}

async function decide(
  master: Master,
  config: Config,
  id: string,
  { pem }: PublicKey,
  grains: Dict,
  arrival: Arrival,
): Promise<Outcome> {
  for (let conflicts = 0; conflicts < MAX_CONFLICTS; conflicts++) {
    const [stored, storedLink] = await master.store.getBoth([minions, { id }], [links, { id: arrival.link }]);
    if (!storedLink) throw unknownLink();
    const link = storedLink.item;
    const moment = { now: master.now(), salt: randomId(master) };
    const before = stored?.item ?? blankMinion(id, moment);
    if (await isFull(master, config, before)) return { act: 'full' };

    const key: PresentedKey = { pem, at: moment.now, token: link.token, source: arrival.source };
    const { act, minion, policy } = admit({ minion: before, key, grains, link }, config.keys, moment);
    if (minion !== before) {
      if (act !== 'accept' && before.state === 'none' && !(await hasRoomToWait(master, link))) return { act: 'pend' };
      if (policy && link.kind === 'connector' && !link.admitted) {
        const admitted = { id, key: digestOf(pem) };
        if (!(await master.store.replace(links, storedLink, { ...link, admitted }))) continue;
      }
      if (!(await master.store.replace(minions, stored, minion))) continue;
      if (minion.chores !== before.chores) await prompt(master, minions, minion);
    }
    return act === 'accept' ? { act, minion, link } : { act };
  }
  throw new Unavailable(`too many sign-ins of ${id} at once`);
}

async function hasRoomToWait(master: Master, { token, maxPending }: Link): Promise<boolean> {
  const isWaiting = ({ state, key, decided }: Minion): boolean =>
    key?.token === token && (state === 'pending' || (state === 'rejected' && decided?.by === 'autoreject_file'));
  const count = async (): Promise<number> => (await listMinions(master)).filter(isWaiting).length;
  if (await takePlace(master, `pending keys of ${token}`, maxPending, count)) return true;
  await notice(
    master,
    `pending ${token}`,
    `the token ${token} has its ${maxPending} pending keys; more are not listed`,
  );
  return false;
}

function isServed(minion: Minion): boolean {
  return minion.state === 'accepted' && minion.links.length > 0;
}

const servedCount = briefly(2 * SECOND, async (master) => ({
  served: (await listMinions(master)).filter(isServed).length,
}));

/** Saltern holds no connections, so `max_minions` counts the accepted minions that have signed in. */
async function isFull(master: Master, { keys: { maxMinions } }: Config, minion: Minion): Promise<boolean> {
  return maxMinions > 0 && !isServed(minion) && (await servedCount.get(master)).served >= maxMinions;
}
