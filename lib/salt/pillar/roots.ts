/** From a tree's top files to the merged data of the SLS files that they select. */
import type { Dict } from '../value.ts';
import type { Compilation } from './context.ts';
import { Environment, MissingSls } from './includes.ts';
import { mergeTops, readTop, selects, type TopEntry } from './top.ts';
import { findSls, type SlsFile } from './tree.ts';

const ANY_ENV = '__env__';

export interface Selection {
  readonly id: string;
  readonly saltenv: string | undefined;
  readonly pillarenv: string | undefined;
}

export async function renderTops(compilation: Compilation, selection: Selection): Promise<TopEntry[]> {
  const { tree, settings } = compilation.surroundings;
  const path = settings.state_top.replace(/^salt:\/\/|^\//, '');
  const known = environments(compilation, selection);
  const only = settings.pillar_source_merging_strategy === 'none' ? (selection.saltenv ?? 'base') : undefined;
  const wanted = selection.pillarenv ?? only;
  const entries: TopEntry[] = [];

  async function read(file: SlsFile, env: string): Promise<string[]> {
    const value = await compilation.render(file, env, '');
    try {
      const top = readTop(value ?? new Map(), file.found.file);
      entries.push(...top.entries);
      return top.includes;
    } catch (error) {
      return compilation.note(error) ?? [];
    }
  }

  for (const env of known.filter((name) => name === (wanted ?? name))) {
    const found = tree.read(env, path);
    if (!found) continue;
    // Salt follows the includes of the first top file only.
    for (const sls of new Set(await read({ path, found }, env))) {
      const included = findSls(tree, env, sls);
      if (included) await read(included, env);
      else compilation.note(new MissingSls(`the included top file '${sls}' does not exist`, found.file));
    }
  }
  return entries;
}

export async function renderSelected(
  compilation: Compilation,
  selection: Selection,
  entries: readonly TopEntry[],
  start: Dict,
): Promise<Dict> {
  const { settings, nodegroups } = compilation.surroundings;
  const minion = { id: selection.id, ...compilation.shared };
  const selected = (entry: TopEntry): boolean => {
    try {
      return entry.env === (selection.pillarenv ?? entry.env) && selects(entry, minion, nodegroups);
    } catch (error) {
      return compilation.note(error) ?? false;
    }
  };
  const matches = new Map([...mergeTops(entries)].map(([env, targets]) => [env, targets.filter(selected)]));
  const known = environments(compilation, selection);

  let pillar = start;
  for (const env of new Set([...settings.env_order, ...matches.keys()])) {
    // Branches often share a top file, so Salt lets one name `base` where there is no such environment.
    if (env === 'base' && !known.includes(env)) continue;
    const optional = new Set(entries.flatMap((entry) => (entry.env === env && entry.ignoreMissing ? entry.names : [])));
    const environment = new Environment(compilation, env, (sls) => optional.has(sls));
    const names = new Map(matches.get(env)?.flatMap(({ names, file }) => names.map((name) => [name, file] as const)));
    for (const [pattern, file] of names) {
      if (!known.includes(env)) {
        compilation.note(new MissingSls(`No matching pillar environment for environment '${env}' found`, file));
        continue;
      }
      for (const sls of environment.expand(pattern)) {
        const data = await environment.render(sls, file);
        if (data) pillar = compilation.merge(pillar, data);
      }
    }
  }
  return pillar;
}

/** `base` always comes first, and `__env__` stands for the one that was asked for. */
function environments({ surroundings }: Compilation, { pillarenv, saltenv }: Selection): string[] {
  const declared = surroundings.tree.envs();
  const envs = declared.filter((env) => env !== ANY_ENV);
  if (declared.includes(ANY_ENV)) envs.push(pillarenv ?? saltenv ?? 'base');
  return [...new Set(envs.includes('base') ? ['base', ...envs] : envs)];
}
