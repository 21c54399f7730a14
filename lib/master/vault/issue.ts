/** Tokens for minions. Each one's accessor is stored before the token is used, so that retirement can revoke it. */
import * as z from 'zod';
import { defineKind, type Item } from '../store/kind.ts';
import { DAY, MINUTE, SECOND } from '../time.ts';
import { bodyOf, type Pass } from './client.ts';
import type { TokenParams, VaultSettings } from './config.ts';
import type { Vault } from './connection.ts';
import { type Grant, grant, passOf } from './grant.ts';
import { metadataFor, policiesFor, type Subject } from './names.ts';

export interface AccessorItem extends Item {
  minion: string;
  accessor: string;
  issuedAt: number;
  /** Only for a token that the minion holds. One that reads its pillar never leaves the master. */
  incarnation?: string;
}

export const ACCESSOR = defineKind<AccessorItem, 'minion' | 'accessor'>('vault-accessor', (id) => [
  id.minion,
  id.accessor,
]);

export interface Order {
  readonly subject: Subject;
  readonly params: TokenParams;
  readonly incarnation?: string;
  readonly patienceMs?: number;
}

/** Vault's own default for the greatest age of a token. */
const MAX_LEASE_MS = 32 * DAY;

const wrapping = z.object({
  wrap_info: z.object({
    token: z.string(),
    ttl: z.number(),
    creation_time: z.string(),
    creation_path: z.string(),
    wrapped_accessor: z.string().optional(),
  }),
});

export function createPath({ issue }: VaultSettings): string {
  return issue.role ? `auth/token/create/${issue.role}` : 'auth/token/create';
}

export async function issueToken(vault: Vault, order: Order): Promise<{ auth: Grant; pass: Pass }> {
  const now = vault.master.now();
  const { answer, pass: parent } = await create(vault, order);
  const { auth } = bodyOf(answer, grant, purposeOf(vault, order));
  await remember(vault, order, auth.accessor, auth.lease_duration);
  const pass = passOf(auth, answer, now);
  return { auth, pass: auth.orphan ? pass : { ...pass, endsAt: Math.min(pass.endsAt, parent.endsAt) } };
}

export async function issueWrappedToken(
  vault: Vault,
  order: Order,
): Promise<Omit<z.infer<typeof wrapping>['wrap_info'], 'wrapped_accessor'>> {
  const { answer } = await create(vault, order, vault.settings.issue.wrapSeconds);
  const { wrapped_accessor, ...info } = bodyOf(answer, wrapping, purposeOf(vault, order)).wrap_info;
  await remember(vault, order, wrapped_accessor, order.params.ttl ?? 0);
  return info;
}

function purposeOf({ settings }: Vault, { subject }: Order): string {
  return `issue a token for ${subject.id} at ${createPath(settings)}`;
}

function create(
  vault: Vault,
  { subject, params, patienceMs }: Order,
  wrapSeconds?: number,
): ReturnType<Vault['asSaltern']> {
  const { settings } = vault;
  const time = (seconds: number | null | undefined): string | undefined =>
    seconds ? `${Math.ceil(seconds)}s` : undefined;
  const json = {
    policies: policiesFor(settings, subject),
    meta: metadataFor(settings, subject),
    num_uses: params.num_uses ?? undefined,
    ttl: time(params.ttl),
    explicit_max_ttl: time(params.explicit_max_ttl),
    period: time(params.period),
    no_default_policy: params.no_default_policy ?? undefined,
    renewable: params.renewable ?? undefined,
  };
  return vault.asSaltern({ method: 'POST', path: createPath(settings), json, wrapSeconds, patienceMs, mints: true });
}

async function remember(
  { master }: Vault,
  order: Order,
  accessor: string | undefined,
  leaseSeconds: number,
): Promise<void> {
  // A batch token has none, and cannot be revoked.
  if (!accessor) return;
  const { explicit_max_ttl, period } = order.params;
  const issuedAt = master.now();
  // A minion may renew its token, so the first lease says little about its end.
  const lifeMs = explicit_max_ttl ? explicit_max_ttl * SECOND : Math.max(MAX_LEASE_MS, leaseSeconds * SECOND);
  const expiresAt = period && !explicit_max_ttl ? undefined : issuedAt + lifeMs + MINUTE;
  const { subject, incarnation } = order;
  await master.store.put(ACCESSOR, { minion: subject.id, accessor, issuedAt, incarnation, expiresAt });
}
