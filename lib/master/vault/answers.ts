/** The one table that says what an answer of Vault's means. */
import * as z from 'zod';
import { type HttpAnswer, jsonOf, type NoAnswer } from '../outbound/http.ts';

export type Verdict =
  | 'ok'
  /** Vault says so, but a node that is behind says the same of a new secret, policy or token. */
  | 'missing'
  | 'forbidden'
  | 'unknown-token'
  /** The node knows that it is behind. Nothing was done. */
  | 'lag'
  /** Nothing was done, and later may do. */
  | 'busy'
  /** Something may have been done. */
  | 'unsure'
  /** Asking again will not help. */
  | 'refused';

/** The first row that fits decides. */
const TABLE: readonly { status?: readonly number[]; text?: RegExp; verdict: Verdict }[] = [
  { status: [200, 204], verdict: 'ok' },
  // Releases differ in the status that they send this with.
  { text: /error performing token check|possible eventual consistency issue/, verdict: 'lag' },
  { status: [412], verdict: 'lag' },
  { status: [404], text: /no handler for route|Invalid path for a versioned|unsupported path/, verdict: 'refused' },
  { status: [404], verdict: 'missing' },
  // A policy's denial comes as "1 error occurred: * permission denied". Before 1.17 a bad token got the bare words.
  { status: [403], text: /invalid token|bad token|^permission denied$/, verdict: 'unknown-token' },
  { status: [403], verdict: 'forbidden' },
  // A standby redirects to the leader, which may be dead or out of reach. The configured address is asked again.
  { status: [307, 429, 472, 473, 501, 503], verdict: 'busy' },
  { status: [500], text: /local node not active/, verdict: 'busy' },
  { status: [400], text: /Upgrading from non-versioned to versioned data/, verdict: 'busy' },
  { status: [408, 500, 502, 504], verdict: 'unsure' },
];

const NOTHING_SENT = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(HOST|NET)UNREACH)$/;
const DISTRUSTED = /CERT|UNABLE_TO_VERIFY|^EPROTO$/;

const lines = z.array(z.string()).nullish();
const envelope = z
  .object({ errors: lines, warnings: lines, data: z.unknown().optional() })
  .refine((members) => Object.keys(members).length > 0);

export interface Judgement {
  readonly verdict: Verdict;
  /** For a person, on one line. It never quotes a secret. */
  readonly reason: string;
}

export function classify(answer: Pick<HttpAnswer, 'status' | 'body'>): Judgement {
  const { status } = answer;
  const { data } = envelope.safeParse(jsonOf(answer));
  // A proxy's own 404 or 403 page says nothing about a secret, so it must not pass for Vault's word.
  if (!data && [200, 403, 404].includes(status)) {
    return { verdict: 'unsure', reason: `something other than Vault answered ${status}` };
  }
  const text = (data?.errors ?? data?.warnings ?? []).join('; ').replace(/\s+/g, ' ').trim();
  const row = TABLE.find((row) => (row.status?.includes(status) ?? true) && (row.text?.test(text) ?? true));
  const said = text.replace(/^\d+ errors? occurred: \* /, '').replaceAll(' * ', ', ');
  return { verdict: row?.verdict ?? 'refused', reason: said ? `${said} (${status})` : `status ${status}` };
}

export function classifySilence(error: NoAnswer): Judgement {
  const verdict = NOTHING_SENT.test(error.code) ? 'busy' : DISTRUSTED.test(error.code) ? 'refused' : 'unsure';
  return { verdict, reason: error.message };
}
