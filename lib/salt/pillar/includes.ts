/** The SLS files of one environment, each merged with what it includes. */
import { truthy } from '../python/compare.ts';
import { SourceError } from '../source-error.ts';
import { fnmatch, isGlob } from '../targeting/glob.ts';
import { type Dict, dictOf, isDict, type Value } from '../value.ts';
import type { Compilation } from './context.ts';
import { findSls, type SlsFile, slsNames } from './tree.ts';

interface Include {
  readonly name: string;
  readonly key?: string | undefined;
  readonly defaults?: Dict;
}

export class Environment {
  /** Each file's own data, without its includes. A second include of a file gets this, which also ends cycles. */
  readonly #rendered = new Map<string, Dict | undefined>();

  constructor(
    private readonly compilation: Compilation,
    private readonly name: string,
    /** Names that may be missing. */
    private readonly optional: (sls: string) => boolean,
  ) {}

  /** A name that matches nothing stays, to be reported as missing. */
  expand(pattern: string): string[] {
    const matches = isGlob(pattern) ? this.#matching(pattern) : [];
    return matches.length > 0 ? matches : [pattern];
  }

  /** `namedIn` is the file to blame if there is no such SLS. */
  async render(sls: string, namedIn: string, defaults?: Dict): Promise<Dict | undefined> {
    const { compilation } = this;
    const file = findSls(compilation.surroundings.tree, this.name, sls);
    if (!file) {
      if (this.optional(sls)) return undefined;
      const reason = `Specified SLS '${sls}' in environment '${this.name}' is not available on the salt master`;
      return compilation.note(new MissingSls(reason, namedIn));
    }
    const value = await compilation.render(file, this.name, sls, defaults);
    const data = isDict(value) && value.size > 0 ? value : undefined;
    this.#rendered.set(sls, data);
    if (!isDict(value) && truthy(value ?? null)) {
      compilation.note(new SourceError(`SLS '${sls}' does not render to a dictionary`, file.found.file));
    }
    if (!data?.has('include')) return data;
    try {
      return await this.#withIncludes(sls, file, data, defaults);
    } catch (error) {
      return compilation.note(error);
    }
  }

  async #withIncludes(sls: string, file: SlsFile, own: Dict, inherited?: Dict): Promise<Dict> {
    const includes = readIncludes(own.get('include') ?? null, file.found.file);
    own.delete('include');
    const parts: Dict[] = [];
    let defaults = inherited;
    for (const include of includes) {
      // As in Salt, a bare name inherits the defaults of the include before it, or else this file's.
      defaults = include.defaults ?? defaults;
      for (const name of this.#resolve(include.name, sls, file)) {
        const data = this.#rendered.has(name)
          ? this.#rendered.get(name)
          : await this.render(name, file.found.file, defaults);
        if (data) parts.push(nest(data, include.key));
      }
    }
    const ordered = this.compilation.surroundings.settings.pillar_includes_override_sls
      ? [own, ...parts]
      : [...parts, own];
    return ordered.reduce((merged, part) => this.compilation.merge(merged, part));
  }

  /** Salt looks a name up twice: from the root whatever its leading dots, and then as it is meant. */
  #resolve(name: string, sls: string, { path }: SlsFile): string[] {
    const folder = sls.split('.').slice(0, path.endsWith('/init.sls') ? undefined : -1);
    const meant = name.startsWith('.') ? [...folder, name.slice(1)].join('.') : name;
    const matches = [...this.#matching(name.replace(/^\.+/, '').replaceAll('/', '.')), ...this.#matching(meant)];
    return matches.length > 0 ? matches : [meant];
  }

  #matching(pattern: string): string[] {
    return slsNames(this.compilation.surroundings.tree, this.name).filter((name) => fnmatch(name, pattern));
  }
}

/** Its message holds only names from the tree, so a minion may see it. */
export class MissingSls extends SourceError {}

function readIncludes(value: Value, file: string): Include[] {
  if (!Array.isArray(value)) throw new SourceError('include must be a list', file);
  return value.map((item) => {
    if (typeof item === 'string') return { name: item };
    const [name, options] = [...dictOf(item)][0] ?? [];
    const key = dictOf(options).get('key') ?? undefined;
    if (typeof name !== 'string' || !isDict(options) || (key !== undefined && typeof key !== 'string')) {
      throw new SourceError(
        'an include must be an SLS name, or a name with `key` and `defaults` indented under it',
        file,
      );
    }
    return { name, key, defaults: dictOf(options.get('defaults')) };
  });
}

function nest(data: Dict, key: string | undefined): Dict {
  return key ? key.split(':').reduceRight((inner, step) => new Map([[step, inner]]), data) : data;
}
