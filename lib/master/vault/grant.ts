import * as z from 'zod';
import { SECOND } from '../time.ts';
import type { Answer, Pass } from './client.ts';

/** What Vault answers to a login, a renewal and a token's creation. */
export const grant = z.object({
  auth: z.object({
    client_token: z.string(),
    accessor: z.string(),
    lease_duration: z.number(),
    renewable: z.boolean(),
    policies: z.array(z.string()).nullish(),
    orphan: z.boolean().optional(),
    num_uses: z.number().optional(),
  }),
});

export type Grant = z.infer<typeof grant>['auth'];

/** Far off, and still a time that the table can hold. */
export const NEVER = 2 ** 46;

/** A lease of 0 does not end. */
export function endOf(now: number, leaseSeconds: number): number {
  return leaseSeconds > 0 ? now + leaseSeconds * SECOND : NEVER;
}

export function passOf(auth: Grant, answer: Answer, now: number): Pass {
  return { token: auth.client_token, index: answer.index, issuedAt: now, endsAt: endOf(now, auth.lease_duration) };
}
