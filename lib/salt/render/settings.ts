import * as z from 'zod';

/** The master config's keys that bear on rendering, with Salt's names and defaults. */
export const renderSettings = z.object({
  renderer: z.string().default('jinja|yaml'),
  jinja_env: z.record(z.string(), z.json()).default({}),
  jinja_sls_env: z.record(z.string(), z.json()).default({}),
  jinja_trim_blocks: z.boolean().default(false),
  jinja_lstrip_blocks: z.boolean().default(false),
  pillar_merge_lists: z.boolean().default(false),
  pillar_raise_on_missing: z.boolean().default(false),
});
export type RenderSettings = z.output<typeof renderSettings>;

export const DEFAULT_RENDER_SETTINGS: RenderSettings = renderSettings.parse({});
