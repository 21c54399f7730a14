import type { Master } from '../master.ts';
import { inParallel } from '../parallel.ts';
import { currentConfig } from '../releases/current.ts';
import type { Retiree } from '../retirement/step.ts';
import { defineKind, type Item } from '../store/kind.ts';
import { openVault } from './connection.ts';
import { ACCESSOR, type AccessorItem } from './issue.ts';
import { PILLAR_TOKEN } from './pillar-token.ts';

/** A second look, for a token that was on its way while the minion's key was removed. */
export interface RevocationItem extends Item {
  id: string;
  incarnation: string;
  retiredAt: number;
}

export const REVOCATION = defineKind<RevocationItem, 'id' | 'incarnation'>(
  'vault-revocation',
  ({ id, incarnation }) => [id, incarnation],
  'retries',
);

/** As many as surely fit in one worker's lease. */
const PAGE = 200;

function belongsTo(retiree: Retiree, token: AccessorItem): boolean {
  if (token.incarnation !== undefined) return token.incarnation === retiree.incarnation;
  return !retiree.hasSuccessor || token.issuedAt <= retiree.retiredAt;
}

/** Revokes a page of the retiree's tokens, and with them their leases. Says whether more are left. */
export async function revokeSome(master: Master, retiree: Retiree): Promise<boolean> {
  const vault = openVault(master, await currentConfig(master));
  if (!vault) return false;
  const tokens = (await master.store.query(ACCESSOR, retiree.id)).filter(({ item }) => belongsTo(retiree, item));
  const accessors = new Set(tokens.map(({ item }) => item.accessor));
  // First, so that a successor does not go on to use one.
  for (const held of await master.store.query(PILLAR_TOKEN, retiree.id)) {
    if (accessors.has(held.item.accessor)) await master.store.remove(PILLAR_TOKEN, held);
  }
  await inParallel(tokens.slice(0, PAGE), async (token) => {
    const json = { accessor: token.item.accessor };
    const { answer } = await vault.asSaltern({ method: 'POST', path: 'auth/token/revoke-accessor', json });
    // Older releases answer so for a token that has ended by itself.
    if (answer.verdict !== 'ok' && !answer.reason.includes('invalid accessor')) {
      throw new Error(
        `Vault would not revoke a token of ${retiree.id} at auth/token/revoke-accessor: ${answer.reason}`,
      );
    }
    await master.store.remove(ACCESSOR, token);
  });
  return tokens.length > PAGE;
}
