import { createHash, timingSafeEqual } from 'node:crypto';
import type { EnrolRequest, LinkKind } from '../../link/protocol.ts';
import { Refusal } from '../errors.ts';
import { type Master, randomId } from '../master.ts';
import { inParallel } from '../parallel.ts';
import { defineKind, type Item } from '../store/kind.ts';
import { takePlace } from '../store/quota.ts';
import { LINK_CACHE_MS, LINK_LIFETIME_MS, links, listLinks, relays } from './link.ts';

/** An enrolment token. It lets a link in, and identifies no minion. */
export interface Token extends Item {
  name: string;
  hash: Uint8Array;
  kind: LinkKind;
  createdAt: number;
  createdBy: string;
  uses?: number | undefined;
  /** The links that spent a use, so that one which asks again spends no second. */
  usedBy: string[];
  validUntil?: number | undefined;
  revokedAt?: number | undefined;
  maxLinks: number;
  maxPending: number;
}

export const tokens = defineKind<Token, 'name'>('token', ({ name }) => [0, name]);

export type TokenState = 'active' | 'revoked' | 'expired' | 'used up';

export function tokenState(token: Token, now: number): TokenState {
  if (token.revokedAt !== undefined) return 'revoked';
  if (token.validUntil !== undefined && token.validUntil <= now) return 'expired';
  return token.uses !== undefined && token.usedBy.length >= token.uses ? 'used up' : 'active';
}

function hashOf(text: string): Buffer {
  return createHash('sha256').update(text).digest();
}

/** A name may be used again once its token is dead, so a token can be replaced without touching the policies. */
export async function createToken(
  master: Master,
  terms: Omit<Token, 'hash' | 'createdAt' | 'usedBy'>,
): Promise<string> {
  const text = `saltern.${terms.name}.${master.randomBytes(32).toString('base64url')}`;
  const token = { ...terms, hash: hashOf(text), createdAt: master.now(), usedBy: [] };
  await master.store.update(tokens, terms, (before) => {
    if (!before || tokenState(before, master.now()) !== 'active') return token;
    throw new Refusal(`a token named ${terms.name} exists; revoke it first, or choose another name`, 409);
  });
  return text;
}

/** Gives the number of links that were cut. */
export async function revokeToken(master: Master, name: string, cutLinks: boolean): Promise<number> {
  const revoked = await master.store.update(tokens, { name }, (token) =>
    token && token.revokedAt === undefined ? { ...token, revokedAt: master.now() } : undefined,
  );
  if (!revoked) throw new Refusal(`there is no token named ${name}`, 404);
  if (!cutLinks) return 0;
  const cut = (await listLinks(master)).filter((link) => link.token === name);
  await inParallel(cut, async (link) => {
    await master.store.table.delete(links.key(link));
    if (link.kind === 'relay') await master.store.table.delete(relays.key(link));
  });
  await master.sleep(LINK_CACHE_MS);
  return cut.length;
}

function check(token: Token | undefined, request: EnrolRequest, link: string, now: number): Token {
  if (!token || !timingSafeEqual(token.hash, hashOf(request.token))) {
    throw new Refusal('this is not an enrolment token of this master', 403);
  }
  const state = tokenState(token, now);
  if (state !== 'active' && !(state === 'used up' && token.usedBy.includes(link))) {
    throw new Refusal(`the token ${token.name} is ${state}`, 403);
  }
  if (token.kind !== request.kind) {
    const hint = request.kind === 'relay' ? 'with' : 'without';
    throw new Refusal(`the token ${token.name} is for ${token.kind}s; create one ${hint} --relay`, 403);
  }
  return token;
}

/** A link that is enrolled stays so, whatever token it presents. */
export async function enrol(master: Master, id: string, request: EnrolRequest): Promise<void> {
  if (await master.store.get(links, { id })) return;
  const name = /^saltern\.([\w-]+)\./.exec(request.token)?.[1] ?? '?';
  const now = master.now();
  const stored = await master.store.update(tokens, { name }, (before) => {
    const token = check(before, request, id, now);
    return token.uses === undefined || token.usedBy.includes(id) ? token : { ...token, usedBy: [...token.usedBy, id] };
  });
  const { kind, maxLinks, maxPending, uses } = check(stored?.item, request, id, now);
  const count = async () => (await listLinks(master)).filter((link) => link.token === name).length;
  if (!(await takePlace(master, `links of ${name}`, maxLinks, count))) {
    throw new Refusal(`the token ${name} already has its ${maxLinks} links`, 403);
  }
  if (kind === 'relay') await master.store.put(relays, { id });
  await master.store.create(links, {
    id,
    kind,
    name: request.name,
    token: name,
    maxPending,
    oneKey: uses !== undefined,
    enrolledAt: now,
    salt: randomId(master),
    keyAt: now,
    subscribers: 0,
    expiresAt: now + LINK_LIFETIME_MS,
  });
  // A revocation that ran meanwhile may have listed the token's links too early to cut this one.
  if ((await master.store.get(tokens, { name }))?.item.revokedAt !== undefined) {
    await master.store.table.delete(links.key({ id }));
    throw new Refusal(`the token ${name} is revoked`, 403);
  }
  master.log.info('link enrolled', { link: id, kind, token: name });
}
