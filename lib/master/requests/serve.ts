import { type Loose, textOf } from '../../salt/value.ts';
import { BAD_LOAD, type Envelope, readAlgorithms } from '../../salt/wire/envelope.ts';
import { seal } from '../../salt/wire/seal.ts';
import type { Config } from '../config/config.ts';
import { digestOf, type Minion, minions } from '../keys/minion.ts';
import { proved } from '../keys/proof.ts';
import type { Master } from '../master.ts';
import { currentConfig } from '../releases/current.ts';
import { MINUTE, SECOND } from '../time.ts';
import { notice } from '../work/notices.ts';
import { prompt } from '../work/prompt.ts';
import { COMMANDS, SENDERLESS_COMMANDS } from './commands.ts';
import type { Reply, Request, Sender } from './request.ts';
import { type Opened, openRequest } from './verify.ts';

export interface Carrier {
  link: string;
  subscribed: boolean;
}

export type Answer = { plain: Loose } | { againInSeconds: number };

const REFUSED: Answer = { plain: BAD_LOAD };

/** Records the proof of life. `undefined` if the key was taken away meanwhile. */
async function identify(
  master: Master,
  config: Config,
  { stored, pem, isProof }: NonNullable<Opened['from']>,
  { link, subscribed }: Carrier,
  protocol: number,
): Promise<Sender | undefined> {
  let minion: Minion | undefined = stored.item;
  if (isProof) {
    const precisionMs = Math.min(5 * MINUTE, (config.reaping?.afterMs ?? Number.POSITIVE_INFINITY) / 20);
    const decide = (before: Minion | undefined): Minion | undefined => {
      minion = before && proved(before, { pem, protocol, link, subscribed, precisionMs }, master.now());
      return minion;
    };
    await master.store.update(minions, stored.item, decide, { stored });
    if (minion && minion.chores.length > stored.item.chores.length) await prompt(master, minions, minion);
  }
  return minion && { id: minion.id, key: pem, incarnation: minion.incarnation ?? digestOf(pem) };
}

async function dispatch(master: Master, request: Request, sender: Sender | undefined): Promise<Reply | undefined> {
  const name = textOf(request.load.get('cmd')) ?? '';
  const senderless = SENDERLESS_COMMANDS.get(name);
  if (senderless) return senderless(master, request);
  if (!sender) return undefined;
  const command = COMMANDS.get(name);
  if (command) return command(master, { ...request, sender });
  await notice(
    master,
    `command ${sender.id}`,
    `${sender.id} sent the command ${JSON.stringify(name.slice(0, 60))}, which Saltern does not have`,
  );
  return { sealed: {} };
}

/** Answers a sealed request. What does not verify gets `bad load`, on which a minion signs in again. */
export async function serveRequest(master: Master, envelope: Envelope, carrier: Carrier): Promise<Answer> {
  const config = await currentConfig(master);
  const { minimumAuthVersion, requestTtlMs } = config.keys;
  const algorithms = readAlgorithms(envelope.members);
  if (envelope.enc !== 'aes' || envelope.version < minimumAuthVersion || typeof algorithms === 'string') return REFUSED;
  const opened = await openRequest(master, carrier.link, envelope);
  if (!opened) return REFUSED;

  const { load, key, from } = opened;
  const nonce = textOf(load.get('nonce')) ?? '';
  const sentAt = load.get('ts');
  const isStale =
    requestTtlMs > 0 &&
    envelope.version >= 3 &&
    !(typeof sentAt === 'number' && master.now() - sentAt * SECOND <= requestTtlMs + SECOND);
  if (isStale || !/^(\w{32})?$/.test(nonce)) return REFUSED;
  // `tok` is a bearer secret, and the other two differ between a request and its resend.
  for (const name of ['tok', 'nonce', 'ts']) load.delete(name);

  const sender = from && (await identify(master, config, from, carrier, Math.min(3, envelope.version)));
  if (from && !sender) return REFUSED;
  const reply = await dispatch(master, { load, nonce, algorithms, config }, sender);
  if (!reply) return REFUSED;
  return 'sealed' in reply ? { plain: seal(key, reply.sealed, nonce) } : reply;
}
