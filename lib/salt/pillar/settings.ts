import * as z from 'zod';
import { renderSettings } from '../render/settings.ts';

const off = z.boolean().default(false);
const gpg = z.literal('gpg', { error: 'must be gpg' });

/** The master config's keys that bear on compiling a pillar, with Salt's names and defaults. */
export const pillarSettings = renderSettings.extend({
  state_top: z.string().default('top.sls'),
  env_order: z.array(z.coerce.string()).default([]),
  pillarenv: z.coerce.string().nullable().default(null),
  pillarenv_from_saltenv: off,
  pillar_source_merging_strategy: z.enum(['smart', 'recurse', 'overwrite', 'aggregate', 'none']).default('smart'),
  pillar_includes_override_sls: off,
  pillar_safe_render_error: z.boolean().default(true),
  ext_pillar_first: off,
  decrypt_pillar: z
    .preprocess(
      (keys) => (Array.isArray(keys) ? keys : [keys]),
      z.array(z.union([z.string(), z.record(z.string(), gpg.nullable())], { error: 'must be a key, or `key: gpg`' })),
    )
    .transform((keys) => keys.flatMap((key) => (typeof key === 'string' ? key : Object.keys(key))))
    .default([]),
  decrypt_pillar_delimiter: z.string().min(1).default(':'),
  decrypt_pillar_default: gpg.default('gpg'),
});
export type PillarSettings = z.output<typeof pillarSettings>;

export const DEFAULT_PILLAR_SETTINGS: PillarSettings = pillarSettings.parse({});
