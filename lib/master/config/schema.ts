/** The keys that Saltern acts on, with Salt's defaults. */
import * as z from 'zod';
import { MINUTE } from '../time.ts';
import type { PeerRule, ReapingConfig } from './config.ts';
import { count, name, off, on, oneOrMore, regex, repacked, time } from './fields.ts';

const seconds = z.number().min(0);

const functions = oneOrMore(regex);
/** An item is a function, or a map from a target to the functions that may be called on it. */
const grants = z
  .array(z.union([regex, z.record(z.string(), functions)], { error: 'must be a regular expression or a map of them' }))
  .transform((items): PeerRule['grants'] =>
    items.flatMap((item) =>
      typeof item === 'string'
        ? [{ functions: [item] }]
        : Object.entries(item).map(([target, functions]) => ({ target, functions })),
    ),
  );
const peerRules = z
  .record(regex, grants)
  .transform((rules): PeerRule[] => Object.entries(rules).map(([minions, grants]) => ({ minions, grants })))
  .default([]);

export const masterKeys = z.object({
  open_mode: off,
  auto_accept: off,
  max_minions: count.default(0),
  minimum_auth_version: count.max(3).default(3),
  publish_session: seconds.default(86_400),
  rotate_aes_key: on,
  request_server_ttl: seconds.default(0),
  auth_events: on,
  allow_minion_key_revoke: on,
  master_sign_pubkey: off,
  publish_signing_algorithm: z.enum(['PKCS1v15-SHA1', 'PKCS1v15-SHA224']).default('PKCS1v15-SHA1'),
  keep_jobs: seconds.optional(),
  keep_jobs_seconds: seconds.optional(),
  nodegroups: z
    .preprocess(
      repacked,
      z.record(z.string(), z.union([name, z.array(name)], { error: 'must be a compound target or a list of ids' })),
    )
    .default({}),
  peer: peerRules,
  peer_run: peerRules,
  hash_type: z
    .string()
    .toLowerCase()
    .pipe(z.enum(['md5', 'sha1', 'sha224', 'sha256', 'sha384', 'sha512']))
    .default('sha256'),
});

const roots = z.record(z.string(), z.array(name));
const text = z.union([z.string(), z.int().transform(String)], { error: 'must be text' });
const refTypes = z.array(z.enum(['branch', 'tag', 'sha']));

/** The options that one git remote may set for itself. `gitfs_` or `git_pillar_` before one sets it for all. */
export const remoteKeys = z.object({
  base: name,
  fallback: text,
  root: text,
  mountpoint: text,
  env: text,
  all_saltenvs: name,
  saltenv: z.preprocess(
    repacked,
    z.record(z.string(), z.preprocess(repacked, z.strictObject({ ref: name, root: text, mountpoint: text }).partial())),
  ),
  saltenv_whitelist: oneOrMore(name),
  saltenv_blacklist: oneOrMore(name),
  disable_saltenv_mapping: z.boolean(),
  ref_types: refTypes,
});

/** What `saltern push` acts on: it reads the files that they name into the release. */
export const estateKeys = z.object({
  include: oneOrMore(z.string()).optional(),
  default_include: z.string().optional(),
  root_dir: z.string().default('/'),
  file_roots: roots.optional(),
  pillar_roots: roots.optional(),
  fileserver_backend: oneOrMore(
    z.enum(['roots', 'gitfs', 'git'], { error: 'only roots and gitfs are supported; copy other files into a root' }),
  ).default(['roots']),
  fileserver_followsymlinks: on,
  fileserver_ignoresymlinks: off,
  file_ignore_regex: oneOrMore(regex).default([]),
  file_ignore_glob: oneOrMore(name).default([]),
  autosign_file: z.string().optional(),
  autoreject_file: z.string().optional(),
  autosign_grains_dir: z.string().optional(),
  gpg_keydir: z.string().optional(),
  reactor: z.array(z.record(z.string(), oneOrMore(z.string()))).default([]),
  gitfs_remotes: z.array(z.unknown()).default([]),
  gitfs_base: name.default('master'),
  gitfs_fallback: text.default(''),
  gitfs_root: text.default(''),
  gitfs_mountpoint: text.default(''),
  gitfs_saltenv: remoteKeys.shape.saltenv.default({}),
  gitfs_saltenv_whitelist: oneOrMore(name).default([]),
  gitfs_saltenv_blacklist: oneOrMore(name).default([]),
  gitfs_disable_saltenv_mapping: off,
  gitfs_ref_types: refTypes.default(['branch', 'tag', 'sha']),
  git_pillar_base: name.default('master'),
  git_pillar_branch: name.default('master'),
  git_pillar_env: text.default(''),
  git_pillar_fallback: text.default(''),
  git_pillar_root: text.default(''),
  git_pillar_includes: on,
  git_pillar_ref_types: refTypes.default(['branch', 'tag', 'sha']),
});
export type EstateOptions = z.output<typeof estateKeys>;

const scopes = z.preprocess(
  (value) => (value === false ? [] : value),
  oneOrMore(
    z
      .strictObject(
        { ids: oneOrMore(name).optional(), tokens: oneOrMore(name).optional() },
        { error: (issue) => (issue.code === 'invalid_type' ? "must be a list such as [{ids: 'web-*'}]" : undefined) },
      )
      .refine((scope) => scope.ids || scope.tokens, 'give ids, tokens or both'),
  ),
);

/** The blocks under `saltern:` that are parsed here. */
export const salternKeys = z.object({
  open_mode: scopes.default([]),
  auto_accept: scopes.default([]),
  autosign: scopes.optional(),
  jobs: z
    .strictObject({
      deadline: time.optional(),
      startup_deadline: time.optional(),
      startup_retries: count.max(100).optional(),
    })
    .refine((jobs) => !jobs.startup_retries || jobs.startup_deadline, {
      path: ['startup_retries'],
      error: 'needs startup_deadline, since only a run that was ended is tried again',
    })
    .default({}),
  reaping: z
    .strictObject({
      after: time,
      every: time.optional(),
      max_share: z.number({ error: 'must be a number from 0 to 1, such as 0.2' }).min(0).max(1).default(0.2),
      action: z.enum(['delete', 'reject']).default('delete'),
    })
    .transform(
      ({ after, every, max_share, action }): ReapingConfig => ({
        afterMs: after,
        everyMs: every ?? Math.min(5 * MINUTE, after / 8),
        maxShare: max_share,
        action,
      }),
    )
    .optional(),
});
