import * as z from 'zod';
import { name, off, on } from './fields.ts';

/** What `_master_opts` hands to minions, whose state compiler acts on it. */
export const stateKeys = z.object({
  top_file_merging_strategy: z.enum(['merge', 'merge_all', 'same']).default('merge'),
  env_order: z.array(name).default([]),
  default_top: name.default('base'),
  renderer: z.string().default('jinja|yaml'),
  failhard: off,
  state_top: z.string().default('top.sls'),
  state_top_saltenv: name.nullable().default(null),
  state_auto_order: on,
  state_events: off,
  state_aggregate: z.union([z.boolean(), z.array(z.string())]).default(false),
  jinja_env: z.record(z.string(), z.json()).default({}),
  jinja_sls_env: z.record(z.string(), z.json()).default({}),
  jinja_lstrip_blocks: off,
  jinja_trim_blocks: off,
});
export type StateOptions = z.output<typeof stateKeys>;
