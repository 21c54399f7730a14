/** One read of a secret, wherever its engine keeps it. */
import * as z from 'zod';
import { parseJson } from '../../salt/python/json.ts';
import { type Dict, dictOf } from '../../salt/value.ts';
import type { Clock } from '../master.ts';
import { MINUTE } from '../time.ts';
import { type Answer, bodyOf, type Pass, type VaultClient } from './client.ts';

export interface Lookup {
  readonly path: string;
  readonly list?: boolean;
  readonly version?: number;
  /** KV 2 only: gives `{data, metadata}`. */
  readonly metadata?: boolean;
}

export type Reading = Answer & { readonly data: Dict };

interface Mount {
  /** With its final slash. */
  readonly prefix: string;
  readonly isKv: boolean;
  readonly isVersioned: boolean;
  readonly seenAt: number;
}

const MOUNT_MEMORY_MS = 5 * MINUTE;

const mountInfo = z.object({
  data: z.object({
    path: z.string(),
    type: z.string(),
    options: z.object({ version: z.string().optional() }).nullish(),
  }),
});

/** The engines that this worker has met. */
export class Mounts {
  readonly #clock: Clock;
  #known: Mount[] = [];

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  find(path: string): Mount | undefined {
    this.#known = this.#known.filter(({ seenAt }) => this.#clock.now() - seenAt < MOUNT_MEMORY_MS);
    return this.#known.find(({ prefix }) => `${path}/`.startsWith(prefix));
  }

  learn(path: string, answer: Answer): Mount {
    const { path: name, type, options } = bodyOf(answer, mountInfo, `name the engine of ${path}`).data;
    // A path may start with a child namespace, which the mount's name leaves out.
    const prefix = `${path}/`.slice(0, Math.max(0, `/${path}/`.indexOf(`/${name}`)) + name.length);
    const isKv = type === 'kv' || type === 'generic';
    const mount = { prefix, isKv, isVersioned: isKv && options?.version === '2', seenAt: this.#clock.now() };
    this.#known = [...this.#known.filter((known) => known.prefix !== prefix), mount];
    return mount;
  }
}

export async function readOnce(client: VaultClient, mounts: Mounts, lookup: Lookup, pass: Pass): Promise<Reading> {
  let mount = mounts.find(lookup.path);
  if (!mount) {
    const answer = await client.call({ method: 'GET', path: `sys/internal/ui/mounts/${lookup.path}` }, pass);
    if (answer.verdict !== 'ok') return { ...answer, data: new Map() };
    mount = mounts.learn(lookup.path, answer);
  }
  const path = mount.isVersioned ? versionedPath(mount, lookup) : lookup.path;
  const query = { list: lookup.list ? 'true' : undefined, version: lookup.version?.toString() };
  const answer = await client.call({ method: 'GET', path, query, mints: !mount.isKv }, pass);
  if (answer.verdict !== 'ok' || !answer.body) return { ...answer, data: new Map() };
  const data = dictOf(dictOf(parseJson(answer.body)).get('data'));
  return { ...answer, data: mount.isVersioned && !lookup.list && !lookup.metadata ? dictOf(data.get('data')) : data };
}

/** As in Salt, a path may be written with or without `data/`. */
function versionedPath({ prefix }: Mount, { path, list }: Lookup): string {
  const rest = path.slice(prefix.length).replace(/^(data|metadata)\//, '');
  return `${prefix}${list ? 'metadata' : 'data'}${rest && '/'}${rest}`;
}
