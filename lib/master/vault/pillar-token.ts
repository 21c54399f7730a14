/** The token that reads a minion's pillar. It is in the table, so a later attempt on any worker uses the same one. */
import { perMaster } from '../master.ts';
import { singleFlight } from '../outbound/single-flight.ts';
import { defineKind, type Item } from '../store/kind.ts';
import { HOUR, MINUTE, SECOND } from '../time.ts';
import type { Pass } from './client.ts';
import type { Vault } from './connection.ts';
import { issueToken } from './issue.ts';
import { policiesFor, type Subject } from './names.ts';

export interface PillarToken extends Item {
  minion: string;
  /** Stands for the server, the role and the policies. */
  name: string;
  pass: Pass;
  accessor: string;
  /** Whether the default policy lets it look itself up and renew itself. */
  knowsItself: boolean;
  /** A recent index that a standby had not reached. Retries wait for this one, and do not chase ever newer ones. */
  awaited?: { index: string[]; until: number };
}

export const PILLAR_TOKEN = defineKind<PillarToken, 'minion' | 'name'>('vault-pillar', (id) => [id.minion, id.name]);

const DEFAULT_LIFE_SECONDS = HOUR / SECOND;

const share = perMaster(() => singleFlight<PillarToken>());

export function tokenNameFor(vault: Vault, subject: Subject): string {
  const { login, settings, master } = vault;
  return master.keyring.name(JSON.stringify([login.name, settings.issue.role, policiesFor(settings, subject)]));
}

/** `dead` is a token that Vault no longer knows. */
export function pillarToken(vault: Vault, subject: Subject, dead?: PillarToken): Promise<PillarToken> {
  const { master, settings } = vault;
  const id = { minion: subject.id, name: tokenNameFor(vault, subject) };
  return share(master)(JSON.stringify([id, dead?.accessor]), async () => {
    const held = (await master.store.get(PILLAR_TOKEN, id))?.item;
    if (held && held.pass.token !== dead?.pass.token && !nearsItsEnd(held.pass, master.now())) return held;

    // The number of uses that minions get would end it in mid-pillar, and take its leases with it.
    const { explicit_max_ttl, ttl, no_default_policy } = settings.issue.params;
    const life = explicit_max_ttl || ttl || DEFAULT_LIFE_SECONDS;
    const params = { ttl: life, explicit_max_ttl: life, num_uses: 0, no_default_policy };
    const { auth, pass } = await issueToken(vault, { subject, params });
    const knowsItself = auth.policies?.includes('default') ?? false;
    const token = { ...id, pass, accessor: auth.accessor, knowsItself, expiresAt: pass.endsAt };
    await master.store.put(PILLAR_TOKEN, token);
    return token;
  });
}

/** A minion waits a minute for its pillar, and the token should last that out. */
function nearsItsEnd({ issuedAt, endsAt }: Pass, now: number): boolean {
  return endsAt - now < Math.min(MINUTE, (endsAt - issuedAt) / 4);
}
