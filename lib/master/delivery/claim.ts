import type { ClaimReply, ClaimRequest } from '../../link/protocol.ts';
import { attemptJid } from '../../salt/jid.ts';
import type { Loose } from '../../salt/value.ts';
import { sealPublish } from '../../salt/wire/envelope.ts';
import { type Algorithms, DEFAULT_ALGORITHMS } from '../../salt/wire/rsa.ts';
import { Unavailable } from '../errors.ts';
import { type Job, jobs } from '../jobs/job.ts';
import { claimed, isClaimable } from '../jobs/queueing.ts';
import { type Target, targets } from '../jobs/target.ts';
import { readMinions } from '../keys/fleet.ts';
import { masterKey } from '../keys/master-key.ts';
import { LINK_LIFETIME_MS, type Link, links, publishKey, unknownLink } from '../links/link.ts';
import { decideRotation, type RotationVerdict, rotated } from '../links/rotation-policy.ts';
import { type Master, randomId } from '../master.ts';
import { groupBy, inParallel } from '../parallel.ts';
import { currentConfig } from '../releases/current.ts';
import { unstash } from '../store/stash.ts';
import type { Stored } from '../store/store.ts';
import { HOUR, SECOND } from '../time.ts';
import { type Errand, errandJid, type Mail, mailboxes } from './mail.ts';
import { PING, whomToCall } from './roll-call.ts';

/** Bounds on one claim, so that it ends in a few seconds and its reply stays small. */
const MAX_MAILS = 50;
const MAX_IDS = 250;
const MAX_ARGUMENT_BYTES = 2 * 1024 * 1024;

/** A job's mail, with the targets that this claim may take or has taken before. */
interface Parcel {
  mail: Stored<Mail>;
  job: Job | undefined;
  open: Stored<Target>[];
}

/** Hands a link its jobs and errands, sealed. Repeating a claim's id gives the same jobs. */
export async function claim(master: Master, id: string, request: ClaimRequest): Promise<ClaimReply> {
  const listening = request.subscribers > 0;
  const [config, stored, mails] = await Promise.all([
    currentConfig(master),
    master.store.get(links, { id }),
    listening ? master.store.query(mailboxes, id, { limit: MAX_MAILS }) : [],
  ]);
  if (!stored) throw unknownLink();

  const { parcels, more } = await openParcels(master, mails, id, request.claimId);
  const errands = mails.flatMap(({ item }) => ('errand' in item ? { errand: item.errand, to: item.ids } : []));
  const called = listening && request.newcomers ? await whomToCall(master, stored.item) : [];
  const calls: { errand: Errand; to: 'all' | string[] }[] =
    called.length > 0 ? [...errands, { errand: PING, to: called }] : errands;
  const waiting = { jobs: parcels.some(({ open }) => open.length > 0), errands: calls.length > 0 };

  // The link is written before anything is sealed, so no rotation can come between this claim and its publishes.
  let verdict = 'keep' as RotationVerdict;
  const salt = randomId(master);
  const decide = (before: Link | undefined): Link | undefined => {
    if (!before) throw unknownLink();
    verdict = decideRotation(before, waiting, config.keys.publishSessionMs, master.now());
    return afterClaim(
      verdict === 'rotate' ? rotated(before, salt, master.now()) : before,
      request,
      waiting,
      verdict,
      master.now(),
    );
  };
  const link = (await master.store.update(links, { id }, decide, { stored }))?.item;
  if (!link) throw new Unavailable('the link went away during its claim');
  if (verdict === 'rotate') master.log.info('publish key rotated', { link: id });

  const holdUntil = typeof verdict === 'object' ? verdict.holdUntil : undefined;
  const sent = await takeTargets(master, parcels, stored.item, request.claimId, holdUntil !== undefined);
  const loads = [...(await jobLoads(master, sent)), ...calls.map(({ errand, to }) => errandLoad(master, errand, to))];
  const publishes = await sealAll(master, link, loads, config.keys.publishSigning);

  // Mail whose jobs were just taken stays, for a repeat of this claim; the next claim finds it empty.
  const spent = [
    ...mails.filter(({ item }) => 'errand' in item),
    ...parcels.flatMap(({ mail, open }) => (open.length ? [] : mail)),
  ];
  await inParallel(spent, (mail) => master.store.remove(mailboxes, mail));

  const againInMs =
    holdUntil === undefined ? (more ? 0 : undefined) : Math.min(5 * SECOND, Math.max(0, holdUntil - master.now()));
  return { publishes, doorbell: master.doorbell.url, ...(againInMs !== undefined && { againInMs }) };
}

async function openParcels(
  master: Master,
  mails: readonly Stored<Mail>[],
  link: string,
  claimId: string,
): Promise<{ parcels: Parcel[]; more: boolean }> {
  const all = mails.flatMap((mail) => ('jid' in mail.item ? { mail, jid: mail.item.jid, ids: mail.item.ids } : []));
  let count = 0;
  const first = all.filter(({ ids }) => {
    count += ids.length;
    return count <= MAX_IDS;
  });
  const [foundJobs, foundTargets] = await Promise.all([
    master.store.getMany(jobs, first),
    master.store.getMany(
      targets,
      first.flatMap(({ jid, ids }) => ids.map((id) => ({ jid, id }))),
    ),
  ]);

  const parcels: Parcel[] = [];
  let bytes = 0;
  for (const [n, { mail, ids }] of first.entries()) {
    if (bytes > MAX_ARGUMENT_BYTES) break;
    const job = foundJobs[n]?.item;
    const open = foundTargets
      .splice(0, ids.length)
      .flatMap((target) => (job && target && isClaimable(target.item, link, claimId) ? target : []));
    if (open.length > 0) bytes += job?.argBytes ?? 0;
    parcels.push({ mail, job, open });
  }
  return { parcels, more: mails.length === MAX_MAILS || parcels.length < all.length };
}

function afterClaim(
  link: Link,
  { subscribers, newcomers }: ClaimRequest,
  waiting: { jobs: boolean; errands: boolean },
  verdict: RotationVerdict,
  now: number,
): Link | undefined {
  const sendsJobs = waiting.jobs && typeof verdict !== 'object';
  const firstPublishAt = link.firstPublishAt ?? (sendsJobs || waiting.errands ? now : undefined);
  // The reaper learns from a relay's claims that it is up. A connector's idle claims are not worth a write.
  const isFresh = link.kind === 'connector' && now - (link.claimedAt ?? 0) < HOUR && subscribers === link.subscribers;
  if (isFresh && verdict !== 'rotate' && !waiting.jobs && firstPublishAt === link.firstPublishAt) return undefined;
  return {
    ...link,
    subscribers,
    firstPublishAt,
    claimedAt: now,
    expiresAt: now + LINK_LIFETIME_MS,
    rollCalled: link.rollCalled || (newcomers && subscribers > 0),
    ...(waiting.jobs && { busyAt: now }),
    ...(sendsJobs && { lastJobAt: now }),
  };
}

/** Moves targets from `queued` to `sent`. Cancel and expiry compete for the same items. */
async function takeTargets(
  master: Master,
  parcels: readonly Parcel[],
  link: Link,
  claimId: string,
  held: boolean,
): Promise<{ job: Job; target: Target }[]> {
  const entries = parcels.flatMap(({ job, open }) => (job ? open.map((stored) => ({ job, stored })) : []));
  const distinct = [...new Map(entries.map((entry) => [`${entry.job.jid} ${entry.stored.item.id}`, entry])).values()];
  const fleet = await readMinions(
    master,
    distinct.map(({ stored }) => stored.item.id),
  );
  const taken = await inParallel(distinct, async ({ job, stored }) => {
    const accepted = fleet.get(stored.item.id)?.state === 'accepted';
    const take = (target: Target | undefined): Target | undefined =>
      target && !held ? claimed(target, job, { link, claimId, accepted, now: master.now() }) : undefined;
    const target = (await master.store.update(targets, stored.item, take, { stored }))?.item;
    return accepted && target?.status === 'sent' && target.claimId === claimId ? { job, target } : [];
  });
  return taken.flat();
}

function jobLoads(master: Master, sent: readonly { job: Job; target: Target }[]): Promise<Loose[]> {
  const byJid = groupBy(sent, ({ target }) => attemptJid(target.jid, target.attempt));
  return inParallel(byJid, async ([jid, group]) => {
    const { job } = group[0] as { job: Job };
    const tgt = group.map(({ target }) => target.id);
    return { fun: job.fun, arg: await unstash(master, job.arg), tgt, tgt_type: 'list', jid, ret: '', user: job.user };
  });
}

function errandLoad(master: Master, errand: Errand, to: 'all' | string[]): Loose {
  const target = to === 'all' ? { tgt: '*', tgt_type: 'glob' } : { tgt: to, tgt_type: 'list' };
  const jid = errandJid(errand, master.now(), master.random());
  return { fun: errand.fun, arg: errand.arg ?? [], ...target, jid, ret: '', user: 'saltern' };
}

async function sealAll(
  master: Master,
  link: Link,
  loads: Loose[],
  signing: Algorithms['signing'] = DEFAULT_ALGORITHMS.signing,
): Promise<string[]> {
  if (loads.length === 0) return [];
  const { privateKey } = await masterKey(master);
  const key = publishKey(master, link);
  return loads.map((load) => sealPublish(key, load, privateKey, signing).toString('base64'));
}
