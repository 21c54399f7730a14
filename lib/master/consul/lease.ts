/** Saltern's Consul token, where `vault_role` leases it. Workers share it, so that cold starts leave no pile of tokens. */
import * as z from 'zod';
import type { Config } from '../config/config.ts';
import { Refusal, Unavailable } from '../errors.ts';
import { type Master, messageOf } from '../master.ts';
import { SourceFailed, SourceUnavailable } from '../pillar/errors.ts';
import { defineKind, type Item } from '../store/kind.ts';
import { bodyOf } from '../vault/client.ts';
import { openVault } from '../vault/connection.ts';
import { endOf } from '../vault/grant.ts';

interface LeaseItem extends Item {
  name: string;
  token: string;
  replaceAt: number;
}

const LEASE = defineKind<LeaseItem, 'name'>('consul-lease', ({ name }) => [name, 'lease']);

const creds = z.object({ lease_duration: z.number(), data: z.object({ token: z.string() }) });

/** `dead` is a token that Consul no longer knows. */
export async function leasedToken(master: Master, config: Config, path: string, dead?: string): Promise<string> {
  const vault = openVault(master, config);
  if (!vault) throw new Refusal('saltern:consul:vault_role needs a vault: block');
  const name = master.keyring.name(`${vault.login.name} ${path}`);
  const held = (await master.store.get(LEASE, { name }))?.item;
  const now = master.now();
  if (held && held.token !== dead && now < held.replaceAt) return held.token;
  try {
    const { answer, pass } = await vault.asSaltern({ method: 'GET', path, mints: true });
    const { lease_duration, data } = bodyOf(answer, creds, `lease a Consul token at ${path}`);
    // A lease dies with the Vault token that took it, whatever it says itself.
    const expiresAt = Math.min(endOf(now, lease_duration), pass.endsAt);
    await master.store.put(LEASE, { name, token: data.token, replaceAt: Math.floor((now + expiresAt) / 2), expiresAt });
    return data.token;
  } catch (error) {
    if (error instanceof SourceUnavailable) throw new Unavailable(messageOf(error));
    throw error instanceof SourceFailed ? new Refusal(messageOf(error), 409) : error;
  }
}
