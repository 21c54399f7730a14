import { existsSync, readdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { isAbsolute, join, parse, relative, resolve, sep } from 'node:path';
import { fnmatch, isGlob } from '../../salt/targeting/glob.ts';
import { UsageError } from '../errors.ts';

/** `FROM=TO` pairs: what the config calls FROM is TO on this machine. */
export type PathMap = readonly string[];

/** Turns the paths of a master config into paths on this machine, and remembers them for `--watch`. */
export class EstatePaths {
  readonly dir: string;
  readonly used = new Set<string>();
  readonly #map: { from: string; to: string }[];

  constructor(dir: string, map: PathMap = []) {
    this.dir = resolve(dir);
    this.#map = map.map((pair) => this.#parsePair(pair)).sort((a, b) => b.from.length - a.from.length);
  }

  resolve(path: string, base = this.dir): string {
    const written = resolve(base, expandHome(path));
    const pair = this.#map.find(({ from }) => isWithin(from, written));
    return pair ? join(pair.to, relative(pair.from, written)) : written;
  }

  /** The paths that match, sorted, as Python's `glob` finds them. */
  glob(pattern: string, base = this.dir): string[] {
    const full = this.resolve(pattern, base);
    if (existsSync(full)) return [full];
    const { root } = parse(full);
    let matches = [root];
    for (const part of full.slice(root.length).split(sep)) {
      matches = matches.flatMap((dir) => matchPart(dir, part));
    }
    return matches.sort();
  }

  /** A path as messages name it: from the config's folder when it is inside it. */
  show(path: string): string {
    return isWithin(this.dir, path) ? relative(this.dir, path).replaceAll(sep, '/') || '.' : path;
  }

  /** Says that a configured path is not there, and how to point at the right place. */
  missing(path: string): string {
    const local = this.resolve(path);
    if (local !== path) return `${path} does not exist (looked for ${local})`;
    return `${path} does not exist on this machine; if it is somewhere else here, pass --map ${path}=PATH`;
  }

  /** TO is typed in a shell, so it starts at the working directory, unless it exists only beside the config. */
  #parsePair(pair: string): { from: string; to: string } {
    const [, from, to] = /^([^=]+)=(.+)$/.exec(pair) ?? [];
    if (!from || !to) throw new UsageError(`--map takes FROM=TO, such as /srv/pillar=./pillar, not '${pair}'`);
    const places = [resolve(expandHome(to)), resolve(this.dir, to)];
    return { from: resolve(this.dir, from), to: places.find((place) => existsSync(place)) ?? resolve(to) };
  }
}

export function isWithin(dir: string, path: string): boolean {
  const below = relative(dir, path);
  return below !== '..' && !below.startsWith(`..${sep}`) && !isAbsolute(below);
}

function expandHome(path: string): string {
  return path.replace(/^~(?=\/|$)/, () => homedir());
}

function matchPart(dir: string, part: string): string[] {
  if (existsSync(join(dir, part))) return [join(dir, part)];
  if (!isGlob(part) || !existsSync(join(dir, sep))) return [];
  return readdirSync(dir)
    .filter((name) => fnmatch(name, part) && (part.startsWith('.') || !name.startsWith('.')))
    .map((name) => join(dir, name));
}
