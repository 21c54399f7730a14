/** `gitfs_remotes` and the `git` ext_pillar, resolved to commits when the estate is read. */
import { readFile } from 'node:fs/promises';
import { join, posix } from 'node:path';
import type * as z from 'zod';
import { type KeyPath, type Problem, parseAt, repacked } from '../../master/config/fields.ts';
import { remoteKeys } from '../../master/config/schema.ts';
import { sortKey } from '../../master/config/sort-keys.ts';
import type { GitCommit } from '../../master/releases/release.ts';
import { ANY_ENV } from '../../master/releases/tree.ts';
import { compileRegex } from '../../salt/python/regex.ts';
import { fnmatch } from '../../salt/targeting/glob.ts';
import { GitError, type RefType, Repository, type TreeEntry, withoutLogin } from './git.ts';
import { Listing } from './listing.ts';
import type { Reading } from './reading.ts';

type RemoteOptions = Partial<z.output<typeof remoteKeys>>;

interface Remote {
  readonly at: KeyPath;
  /** The text of its entry: a URL, with a branch before it for a pillar. */
  readonly written: string;
  readonly options: RemoteOptions;
}

export interface PillarRepo {
  readonly entry: number;
  readonly dynamic: boolean;
  /** It is mounted below another repository's tree, so it has no top file of its own. */
  readonly mounted: boolean;
  readonly envs: Map<string, Listing>;
}

const SYMLINK = 0o120000;
const MAX_LINKS = 20;

export class Remotes {
  readonly commits: GitCommit[] = [];
  readonly #clones = new Map<string, Promise<Repository>>();

  constructor(private readonly reading: Reading) {}

  /** The listings of each environment, one for each remote that has it. */
  async fileServer(): Promise<Map<string, Listing[]>> {
    const { options } = this.reading;
    const environments = new Map<string, Listing[]>();
    for (const [index, written] of options.gitfs_remotes.entries()) {
      const remote = this.#parse(written, ['gitfs_remotes', index]);
      const repository = remote && (await this.#open(remote, remote.written));
      if (!remote || !repository) continue;
      const own = remote.options;
      const base = own.base ?? options.gitfs_base;
      const types = own.ref_types ?? options.gitfs_ref_types;
      const settings = (env: string) => ({ ...options.gitfs_saltenv[env], ...own.saltenv?.[env] });
      const mapped = !(own.disable_saltenv_mapping ?? options.gitfs_disable_saltenv_mapping);
      const pinned = Object.keys({ ...options.gitfs_saltenv, ...own.saltenv }).filter((env) => settings(env).ref);
      const taken = [base, ...pinned.map((env) => settings(env).ref)];
      const refs = mapped ? refNames(repository, types).filter((ref) => !taken.includes(ref)) : [];
      const fallback = own.all_saltenvs ?? own.fallback ?? options.gitfs_fallback;
      const [whitelist, blacklist] = [
        own.saltenv_whitelist ?? options.gitfs_saltenv_whitelist,
        own.saltenv_blacklist ?? options.gitfs_saltenv_blacklist,
      ];
      for (const env of new Set(['base', ...pinned, ...refs, ...(fallback ? [ANY_ENV] : [])])) {
        if (matchesAny(env, blacklist) || (whitelist.length > 0 && !matchesAny(env, whitelist))) continue;
        const ref = own.all_saltenvs ?? settings(env).ref ?? (env === 'base' ? base : env);
        const layout = {
          root: own.saltenv?.[env]?.root ?? options.gitfs_saltenv[env]?.root ?? own.root ?? options.gitfs_root,
          mountpoint: settings(env).mountpoint ?? own.mountpoint ?? options.gitfs_mountpoint,
        };
        const listing = await this.#list(repository, remote.written, [ref, fallback], types, layout);
        if (listing) environments.set(env, [...(environments.get(env) ?? []), listing]);
        else {
          const message = `${withoutLogin(remote.written)} has no '${ref}', so it adds nothing to the environment ${env}`;
          this.reading.say(env === 'base' && !own.base ? 'warning' : 'error', remote.at, message);
        }
      }
    }
    return environments;
  }

  async pillars(extPillar: unknown): Promise<PillarRepo[]> {
    const repos: PillarRepo[] = [];
    for (const [entry, source] of (Array.isArray(extPillar) ? extPillar : []).entries()) {
      for (const [index, written] of [source?.git ?? []].flat().entries()) {
        const remote = this.#parse(written, ['ext_pillar', entry, 'git', index]);
        const repo = remote && (await this.#pillar(remote, entry));
        if (repo) repos.push(repo);
      }
    }
    return repos;
  }

  async #pillar(remote: Remote, entry: number): Promise<PillarRepo | undefined> {
    const { options } = this.reading;
    const own = remote.options;
    const [, branch = options.git_pillar_branch, url = ''] = /^(?:(\S+)\s+)?(.*)$/s.exec(remote.written.trim()) ?? [];
    const repository = await this.#open(remote, url);
    if (!repository) return undefined;
    const base = own.base ?? options.git_pillar_base;
    const types = own.ref_types ?? options.git_pillar_ref_types;
    const fallback = own.all_saltenvs ?? own.fallback ?? options.git_pillar_fallback;
    const layout = { root: own.root ?? options.git_pillar_root, mountpoint: own.mountpoint ?? '', pillar: true };
    const envOf = (ref: string): string => (ref === base ? 'base' : ref);
    const dynamic = branch === ANY_ENV;
    const refs = dynamic ? [...(own.all_saltenvs ? [] : refNames(repository, types)), ANY_ENV] : [branch];
    const envs = new Map<string, Listing>();
    for (const ref of refs) {
      const listing = await this.#list(repository, url, [ref, fallback], types, layout);
      if (listing) envs.set(dynamic ? envOf(ref) : own.env || options.git_pillar_env || envOf(ref), listing);
    }
    if (envs.size === 0) this.reading.say('error', remote.at, `${withoutLogin(url)} has no branch or tag '${branch}'`);
    else if ([...envs.values()].every((listing) => listing.files.size === 0)) {
      this.reading.say('error', remote.at, `${withoutLogin(url)} has no files under '${layout.root}'`);
    }
    return { entry, dynamic, mounted: layout.mountpoint !== '', envs };
  }

  #parse(written: unknown, at: KeyPath): Remote | undefined {
    if (typeof written === 'string') return { at, written, options: {} };
    const [text, list] = Object.entries(written ?? {})[0] ?? [];
    const given = repacked(list ?? []);
    if (text === undefined || typeof given !== 'object' || Array.isArray(given)) {
      this.reading.say('error', at, 'a remote is a URL, or a URL with a list of options below it');
      return undefined;
    }
    const acted = Object.entries(given ?? {}).filter(
      ([key]) => key !== 'name' && sortKey(`gitfs_${key}`, null).kind !== 'ignored',
    );
    const problems: Problem[] = [];
    const options = parseAt(remoteKeys.partial().strict(), Object.fromEntries(acted), at, problems);
    for (const { message } of problems) this.reading.say('error', at, message);
    return options && { at, written: text, options };
  }

  async #open(remote: Remote, url: string): Promise<Repository | undefined> {
    const { paths, scratch } = this.reading;
    const local = /^(file:\/\/|[./~])/.test(url) || !url.includes(':');
    const source = local ? paths.resolve(url.replace(/^file:\/\//, '')) : url;
    const clone = this.#clones.get(source) ?? Repository.clone(source, join(scratch, `git-${this.#clones.size}`));
    this.#clones.set(source, clone);
    try {
      return await clone;
    } catch (error) {
      if (!(error instanceof GitError)) throw error;
      this.reading.say('error', remote.at, `cannot fetch ${withoutLogin(url)}: ${error.message}`);
      return undefined;
    }
  }

  /** Lists the first of `refs` that exists, and records its commit. */
  async #list(
    repository: Repository,
    url: string,
    refs: readonly string[],
    types: readonly RefType[],
    layout: Layout,
  ): Promise<Listing | undefined> {
    const remote = withoutLogin(url);
    for (const ref of refs) {
      const commit = await repository.resolve(ref, types);
      if (!commit) continue;
      if (!this.commits.some((known) => known.remote === remote && known.ref === ref)) {
        this.commits.push({ remote, ref, commit });
      }
      return listTree(await repository.tree(commit), `${remote}@${ref}`, layout);
    }
    return undefined;
  }
}

interface Layout {
  readonly root: string;
  readonly mountpoint: string;
  /** Salt checks a pillar out, so its links to folders work. It reads gitfs from the objects, where they do not. */
  readonly pillar?: boolean;
}

async function listTree(entries: readonly TreeEntry[], name: string, layout: Layout): Promise<Listing> {
  const listing = new Listing();
  const byPath = new Map(entries.map((entry) => [entry.path, entry]));
  const root = posix.join('/', layout.root, '/').slice(1);
  const mountpoint = posix.join('/', layout.mountpoint.replace(/^salt:\/\//, ''), '/').slice(1);

  async function add(path: string, entry: TreeEntry, links: number): Promise<void> {
    for (let dir = posix.dirname(path); dir !== '.'; dir = posix.dirname(dir)) listing.dirs.add(dir);
    if (entry.mode !== SYMLINK) {
      listing.files.set(path, { path: entry.blob, file: `${name}/${entry.path}`, mode: entry.mode });
      return;
    }
    const written = await readFile(entry.blob, 'utf8');
    if (links === 0) listing.links.set(path, written);
    if (links === MAX_LINKS) return;
    const target = posix.join(posix.dirname(entry.path), written).replace(/\/$/, '');
    const file = byPath.get(target);
    if (file) await add(path, file, links + 1);
    else if (layout.pillar && links === 0) await addFolder(`${target}/`, `${path}/`, 1);
  }

  async function addFolder(folder: string, as: string, links: number): Promise<void> {
    for (const entry of entries) {
      if (entry.path.startsWith(folder)) await add(as + entry.path.slice(folder.length), entry, links);
    }
  }

  await addFolder(root, mountpoint, 0);
  return listing;
}

function refNames({ refs }: Repository, types: readonly RefType[]): string[] {
  return types.flatMap((type) => (type === 'sha' ? [] : [...refs[type].keys()]));
}

/** Each pattern is a glob or a whole regular expression. */
function matchesAny(env: string, patterns: readonly string[]): boolean {
  return patterns.some((pattern) => {
    try {
      return fnmatch(env, pattern) || compileRegex(`\\A${pattern}\\Z`).test(env);
    } catch {
      return false;
    }
  });
}
