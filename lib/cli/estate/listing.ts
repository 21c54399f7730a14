import { type Stats, statSync } from 'node:fs';
import { lstat, readdir, readlink, realpath, stat } from 'node:fs/promises';
import { join } from 'node:path';
import type { Findings } from './findings.ts';
import { type EstatePaths, isWithin } from './paths.ts';
import { unreadable } from './text.ts';

export interface LocalFile {
  /** Where its content is on this machine. */
  readonly path: string;
  /** Its name in messages. */
  readonly file: string;
  readonly mode: number;
}

/** What one root, one commit or one whole environment holds, by path from the root. */
export class Listing {
  readonly files = new Map<string, LocalFile>();
  readonly dirs = new Set<string>();
  readonly emptyDirs = new Set<string>();
  readonly links = new Map<string, string>();

  /** As in Salt, the first listing that has a path wins. */
  static merge(listings: readonly Listing[]): Listing {
    const merged = new Listing();
    for (const listing of listings.toReversed()) {
      for (const [path, file] of listing.files) merged.files.set(path, file);
      for (const [path, target] of listing.links) merged.links.set(path, target);
      for (const path of listing.dirs) merged.dirs.add(path);
      for (const path of listing.emptyDirs) merged.emptyDirs.add(path);
    }
    return merged;
  }
}

export interface WalkRules {
  readonly followSymlinks: boolean;
  readonly ignoreSymlinks: boolean;
  ignores(path: string): boolean;
}

export const NO_RULES: WalkRules = { followSymlinks: true, ignoreSymlinks: false, ignores: () => false };

/** A repository's history and a local stack's secrets are never part of a tree. */
export const NEVER_PUSHED = ['.git', '.hg', '.svn', '.saltern'];
/** Shows a state directory by any other name. */
const LOCAL_STATE = ['local.json', 'secrets.json', 'table', 'lock'];

export function isFolder(path: string): boolean {
  return statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false;
}

/** Lists a folder as Salt's `roots` backend does. It asks git nothing, so git-ignored files are taken too. */
export async function walk(root: string, rules: WalkRules, paths: EstatePaths, findings: Findings): Promise<Listing> {
  const listing = new Listing();
  const realRoot = await realpath(root);

  async function visitFolder(folder: string, ancestors: readonly string[]): Promise<void> {
    const names = (await readdir(join(root, folder))).filter((name) => !NEVER_PUSHED.includes(name));
    if (LOCAL_STATE.every((name) => names.includes(name))) {
      findings.add('note', { file: paths.show(join(root, folder)) }, "this is a local stack's state, and is left out");
      return;
    }
    if (names.length === 0 && listing.dirs.has(folder)) listing.emptyDirs.add(folder);
    await Promise.all(names.map((name) => guarded(folder ? `${folder}/${name}` : name, ancestors)));
  }

  async function guarded(entry: string, ancestors: readonly string[]): Promise<void> {
    await findings.attempt(async () => {
      try {
        await (entry ? visit(entry, ancestors) : visitFolder('', ancestors));
      } catch (error) {
        throw unreadable(error, paths.show(join(root, entry)));
      }
    });
  }

  async function visit(entry: string, ancestors: readonly string[]): Promise<void> {
    const path = join(root, entry);
    const file = paths.show(path);
    const ignored = rules.ignores(entry);
    let stats: Stats | undefined = await lstat(path);
    if (stats.isSymbolicLink()) {
      if (rules.ignoreSymlinks) return;
      stats = await stat(path).catch(() => undefined);
      const target = stats && (await realpath(path));
      const inside = target !== undefined && isWithin(realRoot, target);
      if (!ignored && (inside || !rules.followSymlinks)) listing.links.set(entry, await readlink(path));
      if (!target) {
        if (!ignored)
          findings.add('warning', { file }, 'this symbolic link leads nowhere, so it has no content to push');
        return;
      }
      if (!rules.followSymlinks && (!inside || stats?.isDirectory())) return;
      if (!inside) paths.used.add(target);
      if (!inside && !ignored && !isWithin(await realpath(paths.dir), target)) {
        findings.add('note', { file }, `this symbolic link leaves the estate: ${target} of this machine is pushed`);
      }
    }
    if (stats?.isFile() && !ignored) listing.files.set(entry, { path, file, mode: stats.mode });
    if (!stats?.isDirectory()) return;
    const real = await realpath(path);
    if (ancestors.includes(real)) {
      findings.add('warning', { file }, 'this symbolic link leads back to a folder above it, and is not followed');
      return;
    }
    if (!ignored) listing.dirs.add(entry);
    await visitFolder(entry, [...ancestors, real]);
  }

  await guarded('', [realRoot]);
  return listing;
}
