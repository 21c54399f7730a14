/** Salt's file server, on the current release. */
import { gzipSync } from 'node:zlib';
import { type Dict, type Loose, textOf, type Value } from '../../salt/value.ts';
import { CHUNK_BYTES } from '../releases/chunks.ts';
import { currentRelease } from '../releases/current.ts';
import type { Environment, FileIndex, ServedFile } from '../releases/file-index.ts';
import type { Release } from '../releases/release.ts';
import type { Command, Request } from '../requests/request.ts';

type Answer = (load: Dict, index: FileIndex, release: Release) => Loose | Promise<Loose>;

function command(answer: Answer): Command<Request> {
  return async (master, { load }) => {
    const release = await currentRelease(master);
    return { sealed: await answer(load, await release.files(), release) };
  };
}

/** An environment named by a number arrives as one. */
function nameOf(saltenv: Value | undefined): string | undefined {
  return typeof saltenv === 'number' ? String(saltenv) : textOf(saltenv);
}

/** A path may end in `?saltenv=NAME`. A leading `|` says that its `?` is part of the name. */
function find(load: Dict, index: FileIndex, defaultEnv?: string): ServedFile | undefined {
  const asked = textOf(load.get('path')) ?? '';
  const [path = '', query = ''] = asked.startsWith('|') ? [asked.slice(1)] : asked.split('?');
  const named = query.split('&').findLast((pair) => pair.startsWith('saltenv='));
  const saltenv = named?.slice('saltenv='.length) ?? nameOf(load.get('saltenv')) ?? defaultEnv;
  return saltenv === undefined || path.includes('../') ? undefined : index.find(saltenv, path);
}

/** As `os.stat` gives it. Minions read only the mode, for `mode: keep`. */
function statOf({ mode, size }: ServedFile): number[] {
  return [mode, 0, 0, 1, 0, 0, size, 0, 0, 0];
}

function hashOf({ hsum }: ServedFile, { config }: Release): Loose {
  return { hsum, hash_type: config.hashType };
}

function listed<T>(load: Dict, index: FileIndex, items: (env: Environment) => T[], pathOf: (item: T) => string): T[] {
  const saltenv = nameOf(load.get('saltenv'));
  const environment = saltenv === undefined ? undefined : index.environment(saltenv);
  const prefix = (textOf(load.get('prefix')) ?? '').split('/');
  const start = prefix.slice(prefix.findIndex(Boolean), prefix.findLastIndex(Boolean) + 1).join('/');
  return environment ? items(environment).filter((item) => pathOf(item).startsWith(start)) : [];
}

function listing(paths: (env: Environment) => string[]): Command<Request> {
  return command((load, index) => listed(load, index, paths, (path) => path));
}

async function serveFile(load: Dict, index: FileIndex, release: Release): Promise<Loose> {
  const file = find(load, index);
  const loc = load.get('loc');
  if (!file || typeof loc !== 'number' || loc < 0) return { data: '', dest: '' };
  const hash = loc < file.size ? file.chunks[Math.floor(loc / CHUNK_BYTES)] : undefined;
  const data = hash ? (await release.readChunk(hash)).subarray(loc % CHUNK_BYTES) : Buffer.alloc(0);
  const gzip = load.get('gzip');
  if (typeof gzip !== 'number' || gzip < 1 || data.length === 0) return { data, dest: file.path };
  return { data: gzipSync(data, { level: Math.min(gzip, 9) }), dest: file.path, gzip };
}

function masterOpts(load: Dict, index: FileIndex, { config }: Release): Loose {
  const { top_file_merging_strategy, env_order, default_top } = config.states;
  const file_roots = new Map(index.envs().map((env) => [env, []]));
  if (load.get('env_only')) return { file_roots, top_file_merging_strategy, env_order, default_top };
  return { file_roots, ...config.states, nodegroups: config.nodegroups };
}

export const FILE_COMMANDS: Record<string, Command<Request>> = {
  _master_opts: command(masterOpts),
  _file_envs: command((_load, index) => index.envs()),
  _file_list: listing((env) => env.files.map((file) => file.path)),
  _dir_list: listing((env) => env.dirs),
  _file_list_emptydirs: listing((env) => env.emptyDirs),
  _symlink_list: command(
    (load, index) =>
      new Map(
        listed(
          load,
          index,
          (env) => env.links,
          ([path]) => path,
        ),
      ),
  ),
  _serve_file: command(serveFile),
  _file_hash: command((load, index, release) => {
    const file = find(load, index);
    return file ? hashOf(file, release) : '';
  }),
  _file_hash_and_stat: command((load, index, release) => {
    const file = find(load, index);
    return file ? [hashOf(file, release), statOf(file)] : ['', null];
  }),
  _file_find: command((load, index) => {
    const file = find(load, index, 'base');
    return file ? { path: file.path, rel: file.path, back: 'roots', stat: statOf(file) } : { path: '', rel: '' };
  }),
};

/** A config with `master_tops` is refused at push, so top files alone assign states. */
export const masterTops: Command = async () => ({ sealed: {} });
