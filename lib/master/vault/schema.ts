/** The `vault:` block as people write it, in saltext-vault's spelling and in that of Salt 3006. */
import * as z from 'zod';
import { credential, httpUrl, seconds, verify } from '../outbound/settings.ts';

const name = z.string().trim().min(1);
const uses = z.int().min(0);
const patterns = z.array(name);
/** Settings that only the minion acts on. They are handed to it as they are. */
const forMinion = z.record(z.string(), z.json());

const auth = z.strictObject({
  method: z
    .enum(['token', 'approle', 'aws'], {
      error: 'must be token, approle or aws. A wrapped_token opens only once, so unwrap it and use method: token',
    })
    .optional(),
  token: credential.nullish(),
  role_id: credential.nullish(),
  secret_id: credential.nullish(),
  approle_mount: name.optional(),
  approle_name: name.optional(),
  role: name.optional(),
  aws_mount: name.optional(),
  server_id: name.optional(),
  sts_region: z
    .string()
    .regex(/^[a-z0-9-]+$/)
    .optional(),
  token_lifecycle: forMinion.optional(),
  uses: uses.nullish(),
  ttl: seconds.nullish(),
  allow_minion_override: z.boolean().optional(),
  token_backend: name.optional(),
});

export const tokenParams = z.strictObject({
  explicit_max_ttl: seconds.nullish(),
  ttl: seconds.nullish(),
  period: seconds.nullish(),
  num_uses: uses.nullish(),
  no_default_policy: z.boolean().nullish(),
  renewable: z.boolean().nullish(),
});

const issue = z.strictObject({
  type: z.literal('token', { error: 'must be token: Saltern does not issue AppRoles to minions' }).optional(),
  wrap: z.preprocess((wrap) => (wrap === false || wrap === null ? 0 : wrap), seconds).optional(),
  allow_minion_override_params: z.boolean().optional(),
  block_minion_requests: z.boolean().optional(),
  token: z.strictObject({ role_name: name.nullish(), params: tokenParams.nullish() }).nullish(),
  approle: z.unknown().optional(),
});

export const vaultBlock = z.strictObject({
  server: z
    .strictObject({
      url: httpUrl.optional(),
      url_alts: z.array(httpUrl).nullish(),
      verify: verify.nullish(),
      namespace: name.nullish(),
    })
    .nullish(),
  url: httpUrl.optional(),
  verify: verify.nullish(),
  namespace: name.nullish(),
  role_name: name.nullish(),
  auth: auth.nullish(),
  issue: issue.nullish(),
  policies: z
    .preprocess(
      (policies) => (Array.isArray(policies) ? { assign: policies } : policies),
      z.strictObject({
        assign: patterns.optional(),
        cache_time: z.unknown().optional(),
        refresh_pillar: z.unknown().optional(),
      }),
    )
    .optional(),
  metadata: z
    .strictObject({ secret: z.record(z.string(), z.string()).optional(), entity: z.unknown().optional() })
    .nullish(),
  cache: forMinion.nullish(),
  client: forMinion.nullish(),
  issue_params: z.unknown().optional(),
  config_location: z.unknown().optional(),
  policies_cache_time: z.unknown().optional(),
  policies_refresh_pillar: z.unknown().optional(),
  keys: z.unknown().optional(),
});

export type VaultBlock = z.infer<typeof vaultBlock>;

/** `saltern: vault:`, apart so that the `vault:` block stays valid for a stock master. */
export const salternBlock = z.strictObject({
  policies_from_grains: z.boolean().default(false),
  retries: z.boolean().default(true),
  max_concurrent: z.int().min(1).default(8),
  forward_to_active: z.boolean().default(false),
});

export const pillarEntry = z.strictObject({
  path: name.optional(),
  conf: name.optional(),
  nesting_key: z.union([name, z.int()]).nullish(),
  merge_strategy: z.enum(['smart', 'recurse', 'overwrite', 'aggregate', 'none']).nullish(),
  merge_lists: z.boolean().nullish(),
  required: z.boolean().default(false),
  optional: z.boolean().default(false),
});
