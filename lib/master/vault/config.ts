import type * as z from 'zod';
import { checkPattern, rootsOf } from '../outbound/pattern.ts';
import {
  attempt,
  type Finding,
  finding,
  findingsOf,
  type Parsed,
  type ReadFile,
  type Trust,
  trustOf,
} from '../outbound/settings.ts';
import { pillarEntry, salternBlock, type tokenParams, type VaultBlock, vaultBlock } from './schema.ts';

export type TokenParams = z.infer<typeof tokenParams>;
type ForMinion = NonNullable<VaultBlock['cache']>;

export type VaultLogin =
  | { readonly method: 'token' }
  | { readonly method: 'approle'; readonly mount: string }
  | {
      readonly method: 'aws';
      readonly mount: string;
      readonly role: string;
      readonly serverId?: string;
      readonly stsRegion?: string;
    };

export interface VaultSettings {
  readonly url: string;
  readonly namespace?: string;
  readonly trust: Trust;
  readonly login: VaultLogin;
  readonly policies: readonly string[];
  readonly metadata: Readonly<Record<string, string>>;
  readonly issue: {
    readonly role?: string;
    readonly params: TokenParams;
    /** 0 hands tokens out unwrapped. */
    readonly wrapSeconds: number;
    readonly allowOverride: boolean;
    readonly blockMinions: boolean;
  };
  readonly minion: {
    readonly verify: string | boolean | null;
    readonly urlAlts: readonly string[];
    readonly tokenLifecycle: ForMinion;
    readonly cache: ForMinion;
    readonly client: ForMinion;
  };
  readonly retries: boolean;
  readonly maxConcurrent: number;
  readonly forwardToActive: boolean;
}

export type VaultCredentials = { readonly token?: string; readonly roleId?: string; readonly secretId?: string };

/** In a release, each credential is only its name in Secrets Manager. */
export interface VaultConfig {
  readonly settings: VaultSettings;
  readonly credentials: VaultCredentials;
}

export interface VaultPillarSpec {
  readonly path: string;
  readonly nestingKey?: string | number;
  readonly mergeStrategy?: NonNullable<z.infer<typeof pillarEntry>['merge_strategy']>;
  readonly mergeLists?: boolean;
  /** A missing secret fails the pillar. */
  readonly required: boolean;
  /** A forbidden secret is skipped. */
  readonly optional: boolean;
}

const DEFAULT_POLICIES = ['saltstack/minions', 'saltstack/{minion}'];
const DEFAULT_METADATA = { 'saltstack-jid': '{jid}', 'saltstack-minion': '{minion}', 'saltstack-user': '{user}' };

/** `block` is `vault:` and `own` is `saltern: vault:`, both as plain objects. */
export function parseVaultConfig(block: unknown, own: unknown, readFile: ReadFile): Parsed<VaultConfig> {
  const [parsed, parsedOwn] = [vaultBlock.safeParse(block ?? {}), salternBlock.safeParse(own ?? {})];
  const errors = [
    ...(parsed.error ? findingsOf(parsed.error, ['vault']) : []),
    ...(parsedOwn.error ? findingsOf(parsedOwn.error, ['saltern', 'vault']) : []),
  ];
  if (!parsed.success || !parsedOwn.success) return { errors, notes: [] };
  const vault = parsed.data;
  const { auth, server } = vault;

  // Where both spellings are given, the old one wins, as it does in saltext-vault.
  const url = vault.url ?? server?.url;
  if (!url) errors.push(finding(['vault'], 'needs server:url'));
  const verify = vault.verify ?? server?.verify ?? null;
  const verifyAt = vault.verify === undefined ? ['vault', 'server', 'verify'] : ['vault', 'verify'];
  const trust = attempt(errors, verifyAt, () => trustOf(verify, readFile)) ?? true;
  const login = attempt(errors, ['vault', 'auth'], () => loginOf(auth ?? {}));
  const policies = vault.policies?.assign ?? DEFAULT_POLICIES;
  attempt(errors, ['vault', 'policies'], () => checkPolicies(policies, parsedOwn.data.policies_from_grains));
  const metadata = { ...DEFAULT_METADATA, ...vault.metadata?.secret };
  attempt(errors, ['vault', 'metadata'], () => {
    for (const pattern of Object.values(metadata)) checkPattern(pattern, ['minion', 'pillar', 'jid', 'user']);
  });
  const notes = notesOn(vault);
  if (!url || !login || errors.length > 0) return { errors, notes };

  const settings: VaultSettings = {
    url,
    namespace: vault.namespace ?? server?.namespace ?? undefined,
    trust,
    login: login.login,
    policies,
    metadata,
    issue: issueOf(vault),
    minion: {
      // An absolute path means the same file on the minion, as in Salt. Any other file exists only beside the config.
      verify: typeof trust === 'object' && !String(verify).startsWith('/') ? trust.ca : verify,
      urlAlts: server?.url_alts ?? [],
      tokenLifecycle: auth?.token_lifecycle ?? {},
      cache: { ...vault.cache, ...(auth?.token_backend && { backend: auth.token_backend }) },
      client: vault.client ?? {},
    },
    retries: parsedOwn.data.retries,
    maxConcurrent: parsedOwn.data.max_concurrent,
    forwardToActive: parsedOwn.data.forward_to_active,
  };
  return { value: { settings, credentials: login.credentials }, errors, notes };
}

function loginOf(auth: NonNullable<VaultBlock['auth']>): { login: VaultLogin; credentials: VaultCredentials } {
  const method = auth.method ?? 'token';
  const missing = (key: string): Error => new Error(`method ${method} needs ${key}`);
  if (method === 'token') {
    if (!auth.token) throw missing('token');
    return { login: { method }, credentials: { token: auth.token } };
  }
  if (method === 'approle') {
    if (!auth.role_id) throw missing('role_id');
    const credentials = { roleId: auth.role_id, ...(auth.secret_id && { secretId: auth.secret_id }) };
    return { login: { method, mount: auth.approle_mount ?? 'approle' }, credentials };
  }
  if (!auth.role) throw missing('role');
  const { role, aws_mount: mount = 'aws', server_id: serverId, sts_region: stsRegion } = auth;
  return { login: { method, mount, role, serverId, stsRegion }, credentials: {} };
}

function checkPolicies(policies: readonly string[], fromGrains: boolean): void {
  if (policies.length === 0) throw new Error("with none, Vault would give each minion Saltern's own policies");
  for (const pattern of policies) {
    checkPattern(pattern, ['minion', 'pillar', 'grains']);
    if (!fromGrains && rootsOf(pattern).includes('grains')) {
      throw new Error(
        `'${pattern}' lets a minion choose its policies, since it sets its own grains. ` +
          'Use {pillar[...]}, or accept that with saltern:vault:policies_from_grains: True',
      );
    }
  }
}

function issueOf({ auth, issue, role_name }: VaultBlock): VaultSettings['issue'] {
  const params = issue?.token?.params;
  return {
    role: role_name ?? issue?.token?.role_name ?? undefined,
    params: {
      ...params,
      num_uses: auth?.uses ?? params?.num_uses ?? 1,
      explicit_max_ttl: auth?.ttl ?? params?.explicit_max_ttl,
    },
    wrapSeconds: issue?.wrap ?? 30,
    allowOverride: auth?.allow_minion_override ?? issue?.allow_minion_override_params ?? false,
    blockMinions: issue?.block_minion_requests ?? false,
  };
}

function notesOn(vault: VaultBlock): Finding[] {
  const notes: Finding[] = [];
  if (vault.keys !== undefined) notes.push(finding(['vault', 'keys'], 'is ignored: Saltern never unseals Vault'));
  if ((vault.verify ?? vault.server?.verify) === false) {
    notes.push(finding(['vault'], "has verify: False, so Saltern does not check Vault's certificate"));
  }
  if (vault.url && !vault.policies) {
    const change = "where Salt 3006 gave saltstack/minion/{minion}. List 'policies' to keep that";
    notes.push(finding(['vault'], `names no policies, so minions get ${DEFAULT_POLICIES.join(' and ')}, ${change}`));
  }
  return notes;
}

/** `entry` is what follows `- vault:` in `ext_pillar`, and `at` is its place in the config. */
export function parseVaultPillar(entry: unknown, at: Finding['path']): Parsed<VaultPillarSpec> {
  const parsed = pillarEntry.safeParse(typeof entry === 'string' ? { path: entry } : entry);
  if (!parsed.success) return { errors: findingsOf(parsed.error, at), notes: [] };
  const { conf, path: given, nesting_key, merge_strategy, merge_lists, required, optional } = parsed.data;
  const errors: Finding[] = [];
  const value = attempt(errors, at, (): VaultPillarSpec => {
    const words = (conf ?? given)?.split(/\s+/) ?? [];
    const named = words.find((word) => word.startsWith('path='))?.slice('path='.length);
    const path = named ?? (words.length === 1 ? words[0] : undefined);
    if (!path) throw new Error('it needs one path, such as secret/minions/{minion}');
    if (required && optional) throw new Error('a path cannot be both required and optional');
    checkPattern(path, ['minion', 'pillar']);
    return {
      path,
      nestingKey: nesting_key ?? undefined,
      mergeStrategy: merge_strategy ?? undefined,
      mergeLists: merge_lists ?? undefined,
      required,
      optional,
    };
  });
  return { value, errors, notes: [] };
}
