import { randomBytes } from 'node:crypto';
import { type ClaimRequest, LINK_HEADERS, LINK_ROUTES } from '../../link/protocol.ts';
import { SECOND } from '../time.ts';

async function statusOf(url: string, init?: RequestInit): Promise<number | undefined> {
  const reply = await fetch(url, { ...init, signal: AbortSignal.timeout(8 * SECOND) }).catch(() => undefined);
  await reply?.body?.cancel();
  return reply?.status;
}

/**
 * Whether the three functions that an answer to a probe needs can be reached, and work. To refuse a link that it does
 * not know, a function has to start, read its secret and read the table.
 */
export async function isApiWorking(endpoint: string): Promise<boolean> {
  const claim: ClaimRequest = { claimId: 'self-check', subscribers: 0, newcomers: false };
  const headers = { [LINK_HEADERS.authorization]: `Bearer ${randomBytes(32).toString('base64url')}` };
  const stranger = { method: 'POST', headers, body: JSON.stringify(claim) };
  const [health, ...refusals] = await Promise.all([
    statusOf(endpoint + LINK_ROUTES.health),
    statusOf(endpoint + LINK_ROUTES.auth, stranger),
    statusOf(endpoint + LINK_ROUTES.claim, stranger),
  ]);
  return health === 200 && refusals.every((status) => status === 401);
}
