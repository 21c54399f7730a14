import type { Config } from '../config/config.ts';
import type { Master } from '../master.ts';
import { briefly } from '../store/cache.ts';
import { readHistory } from './history.ts';
import { loadRelease, releaseOf } from './objects.ts';
import { type Manifest, RELEASE_FORMAT, type Release } from './release.ts';

/** How long a function trusts the pointer that it read. A push waits this long before it returns. */
export const POINTER_MS = 1000;

const NOTHING: Manifest = { format: RELEASE_FORMAT, config: '{}', files: [], pillar: [], reactor: [], commits: [] };

const current = briefly(POINTER_MS, async (master) => {
  const [entry] = await readHistory(master, 1);
  return entry ? loadRelease(master, entry.release) : releaseOf(master, '', NOTHING);
});

/** Before the first push, it is an empty release with no id. */
export function currentRelease(master: Master): Promise<Release> {
  return current.get(master);
}

export async function currentConfig(master: Master): Promise<Config> {
  return (await currentRelease(master)).config;
}

/** A reactor SLS that the config names, or a file of the base environment that one imports. */
export async function reactorSource(
  master: Master,
  name: string,
): Promise<{ file: string; source: string } | undefined> {
  const release = await currentRelease(master);
  const listed = (await release.reactor()).find(({ file }) => file === name);
  const content = listed?.content ?? (await release.readFile('base', name.replace(/^salt:\/\//, '')));
  return content && { file: name, source: new TextDecoder().decode(content) };
}
