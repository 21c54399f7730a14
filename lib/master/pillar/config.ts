/** The master config's keys for the pillar and the mine. */
import * as z from 'zod';
import { DEFAULT_PILLAR_SETTINGS, type PillarSettings, pillarSettings } from '../../salt/pillar/settings.ts';
import { type KeyPath, name, oneOrMore, type Problem, parseAt, parseKeys, regex, time } from '../config/fields.ts';
import type { Parsed } from '../outbound/settings.ts';
import { SECOND } from '../time.ts';
import { parseVaultPillar, type VaultPillarSpec } from '../vault/config.ts';

/** `password` and the values of `header_dict` are names of credentials. */
const httpJson = z.strictObject({
  url: z
    .string()
    .trim()
    .refine((url) => /^https?:\/\/[^\s/@%<]+(\/\S*)?$/i.test(url) && URL.canParse(url), {
      error: 'must be an http:// or https:// address, with no login, %s or <grain> before its path',
    }),
  with_grains: z.boolean().default(false),
  header_dict: z.record(z.string().regex(/^[\w-]+$/), z.string()).nullish(),
  username: name.nullish(),
  password: z.string().nullish(),
  namespace: name.nullish(),
  ignore_missing: z.boolean().default(false),
});
export type HttpJsonSpec = z.output<typeof httpJson>;

const lambda = z.strictObject({ function: z.string().min(1), namespace: name.nullish() });
export type LambdaSpec = z.output<typeof lambda>;

export type ExternalSpec =
  | ({ readonly type: 'vault' } & VaultPillarSpec)
  | ({ readonly type: 'http_json' } & HttpJsonSpec)
  | ({ readonly type: 'lambda' } & LambdaSpec);

/** `entry` is its place in `ext_pillar`, by which the release knows its repositories. */
export type ExtPillarSpec = ExternalSpec | { readonly type: 'git'; readonly entry: number };

export interface PillarConfig {
  readonly settings: PillarSettings;
  readonly extPillars: readonly ExtPillarSpec[];
  /** Globs for the `host` or `host:port` that templates may query. */
  readonly httpHosts: readonly string[];
  /** How long a request waits for a source that is unavailable. */
  readonly waitMs: number;
  /** Salt's `mine_get`: by a regular expression for the caller's id, those for what it may read. Unset, all is open. */
  readonly mineGet?: Readonly<Record<string, readonly string[]>> | undefined;
}

/** A minion gives up on a request after 60 s. */
const MAX_WAIT_MS = 50 * SECOND;

export const DEFAULT_PILLAR_CONFIG: PillarConfig = {
  settings: DEFAULT_PILLAR_SETTINGS,
  extPillars: [],
  httpHosts: [],
  waitMs: 40 * SECOND,
};

const otherKeys = z.object({
  ext_pillar: z.array(z.record(z.string(), z.unknown())).default([]),
  exclude_ext_pillar: z.array(z.string()).default([]),
  mine_get: z.record(regex, z.array(regex)).optional(),
});

const salternKeys = z.object({
  http_hosts: oneOrMore(
    z
      .string()
      .toLowerCase()
      .regex(/^[^\s/@]+$/, { error: 'must be a host such as api.example.com or *.example.com:8443' }),
  ).default([]),
  pillar_wait: time
    .refine((ms) => ms <= MAX_WAIT_MS, 'must be 50s or less, since a minion waits only 60s')
    .default(DEFAULT_PILLAR_CONFIG.waitMs),
});

export const PILLAR_KEYS: readonly string[] = Object.keys({ ...pillarSettings.shape, ...otherKeys.shape });

export function parsePillarConfig(master: Readonly<Record<string, unknown>>): Parsed<PillarConfig> {
  const errors: Problem[] = [];
  const settings = parseKeys(pillarSettings, master, errors);
  const { ext_pillar, exclude_ext_pillar, mine_get } = parseKeys(otherKeys, master, errors);
  const own = parseKeys(salternKeys, Object(master.saltern), errors, ['saltern']);
  const extPillars = ext_pillar.flatMap((item, entry) =>
    Object.entries(item)
      .filter(([type]) => !exclude_ext_pillar.includes(type))
      .flatMap(([type, options]) => parseExtPillar(type, options, entry, errors) ?? []),
  );
  if (!master.vault && extPillars.some(({ type }) => type === 'vault')) {
    errors.push({ path: ['ext_pillar'], message: 'the vault ext_pillar needs a vault: block' });
  }
  const value = { settings, extPillars, httpHosts: own.http_hosts, waitMs: own.pillar_wait, mineGet: mine_get };
  return { value, errors, notes: [] };
}

function parseExtPillar(type: string, options: unknown, entry: number, errors: Problem[]): ExtPillarSpec | undefined {
  const at: KeyPath = ['ext_pillar', entry, type];
  const named = (key: string): unknown => (typeof options === 'string' ? { [key]: options } : options);
  switch (type) {
    case 'git':
      return { type, entry };
    case 'vault': {
      const parsed = parseVaultPillar(options, at);
      errors.push(...parsed.errors);
      return parsed.value && { type, ...parsed.value };
    }
    case 'http_json': {
      const spec = parseAt(httpJson, named('url'), at, errors);
      return spec && { type, ...spec };
    }
    case 'lambda': {
      const spec = parseAt(lambda, named('function'), at, errors);
      return spec && { type, ...spec };
    }
    default: {
      const instead = 'there are vault, git, http_json and lambda. Move its code into a lambda ext_pillar';
      errors.push({ path: at, message: `the ext_pillar ${type} is not supported: ${instead}` });
      return undefined;
    }
  }
}
