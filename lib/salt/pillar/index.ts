/** Compiles one minion's pillar, in Salt's order. It reaches the outside only through what it is given. */
import { deepCopy } from '../merge.ts';
import { Fetches, untilFetched } from '../render/fetches.ts';
import { decryptValue } from '../render/gpg.ts';
import type { Sources } from '../render/index.ts';
import type { SourceError } from '../source-error.ts';
import type { Nodegroups } from '../targeting/index.ts';
import { type Dict, dict, dictOf, type Value } from '../value.ts';
import { Compilation } from './context.ts';
import { renderSelected, renderTops, type Selection } from './roots.ts';
import type { PillarSettings } from './settings.ts';
import type { PillarTree } from './tree.ts';

export { MissingSls } from './includes.ts';
export { DEFAULT_PILLAR_SETTINGS, type PillarSettings, pillarSettings } from './settings.ts';
export { checkTop } from './top.ts';
export type { PillarTree } from './tree.ts';

export interface PillarRequest {
  readonly id: string;
  readonly grains: Dict;
  readonly saltenv?: string | undefined;
  readonly pillarenv?: string | undefined;
  /** The `pillar=` of a state run. It has the last word. */
  readonly override?: Dict | undefined;
}

/** Given the pillar so far, which it must not change, it gives what to merge into it. */
export type ExtPillar = (pillar: Dict) => Promise<Dict>;

export interface PillarSetup {
  readonly settings: PillarSettings;
  readonly tree: PillarTree;
  readonly nodegroups?: Nodegroups;
  /** The master config, which templates see as `opts`. */
  readonly opts?: Dict;
  readonly extPillars?: readonly ExtPillar[];
  readonly sources?: Sources;
}

/** The tree does not render for this minion. There is never a partial pillar. */
export class PillarFault extends Error {
  override readonly name = 'PillarFault';

  constructor(readonly errors: readonly SourceError[]) {
    super(errors.map(({ message }) => message).join('\n'));
  }
}

export function pillarenvOf(
  request: Pick<PillarRequest, 'saltenv' | 'pillarenv'>,
  settings: PillarSettings,
): string | undefined {
  return request.pillarenv ?? (settings.pillarenv_from_saltenv ? request.saltenv : (settings.pillarenv ?? undefined));
}

/** Throws a `PillarFault`, or whatever an ext_pillar or a source throws. */
export async function compilePillar(request: PillarRequest, setup: PillarSetup): Promise<Dict> {
  const { settings, tree, nodegroups = {}, sources = {}, extPillars = [] } = setup;
  const { id, saltenv, override = new Map() } = request;
  const selection: Selection = { id, saltenv, pillarenv: pillarenvOf(request, settings) };
  const grains = new Map(request.grains).set('id', id);
  const own = dict({ id, minion_id: id, saltenv: saltenv ?? null, pillarenv: selection.pillarenv ?? null, grains });
  const compilation = new Compilation(
    { settings, tree, nodegroups, sources, fetches: new Fetches() },
    { grains, pillar: new Map(), opts: new Map([...(setup.opts ?? []), ...own]) },
  );

  const overridden = (pillar: Dict): Dict =>
    override.size > 0 ? compilation.merge(pillar, deepCopy(override)) : pillar;
  const adopt = (pillar: Dict): Dict => {
    if (compilation.faults.length > 0) throw new PillarFault(compilation.faults);
    compilation.shared.pillar = new Map([...compilation.shared.pillar, ...pillar]);
    return compilation.shared.pillar;
  };
  const external = async (start: Dict): Promise<Dict> => {
    let pillar = overridden(start);
    for (const fetch of extPillars) pillar = compilation.merge(pillar, await fetch(pillar));
    return pillar;
  };

  const entries = await renderTops(compilation, selection);
  if (settings.ext_pillar_first) adopt(await external(deepCopy(override)));
  const rendered = await renderSelected(compilation, selection, entries, deepCopy(override));
  const pillar = overridden(
    adopt(
      settings.ext_pillar_first
        ? compilation.merge(compilation.shared.pillar, rendered)
        : await external(adopt(rendered)),
    ),
  );
  await decrypt(pillar, compilation);
  return adopt(pillar);
}

async function decrypt(pillar: Dict, compilation: Compilation): Promise<void> {
  const { surroundings } = compilation;
  for (const key of surroundings.settings.decrypt_pillar) {
    const steps = key.split(surroundings.settings.decrypt_pillar_delimiter);
    const last = steps.pop() as string;
    const parent = steps.reduce((above, step) => dictOf(above.get(step)), pillar);
    const value: Value | undefined = parent.get(last);
    if (value === undefined) continue;
    try {
      parent.set(last, await untilFetched(() => decryptValue(value, `the pillar key '${key}'`, surroundings)));
    } catch (error) {
      compilation.note(error);
    }
  }
}
