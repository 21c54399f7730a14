import * as z from 'zod';
import { Refusal } from '../errors.ts';
import { credential } from '../outbound/settings.ts';
import type { Removal } from './items.ts';

/** YAML reads a name such as 8080 as a number. */
const name = z.union([z.string(), z.int().transform(String)]).pipe(z.string().min(1).max(500));

const request = z.object({
  node: name,
  service: name.nullish(),
  all: z.boolean().nullish(),
  token: credential.nullish(),
});

/** A service name that a template left empty must never come to mean the whole node. */
export function removalOf(given: unknown): Removal {
  const parsed = request.safeParse(given);
  if (!parsed.success) {
    const field = String(parsed.error.issues[0]?.path[0]);
    throw new Refusal(`${field} must be ${field === 'all' ? 'True or False' : 'text, and not empty'}`);
  }
  const { node, service, all, token } = parsed.data;
  if (all && service) throw new Refusal('give a service or all, not both');
  if (all) return { node, all };
  if (!service) throw new Refusal('give a service, or all to remove the whole node');
  return { node, service, token: token ?? undefined };
}
