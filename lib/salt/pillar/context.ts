import { deepCopy, merge } from '../merge.ts';
import { type Fetches, untilFetched } from '../render/fetches.ts';
import type { Sources } from '../render/index.ts';
import { renderPipe } from '../render/pipe.ts';
import { slsVariables } from '../render/source.ts';
import { SourceError } from '../source-error.ts';
import type { Nodegroups } from '../targeting/index.ts';
import type { Dict, Value } from '../value.ts';
import type { PillarSettings } from './settings.ts';
import { type PillarTree, type SlsFile, sourceOf } from './tree.ts';

export interface Surroundings {
  readonly settings: PillarSettings;
  readonly tree: PillarTree;
  readonly nodegroups: Nodegroups;
  readonly sources: Sources;
  readonly fetches: Fetches;
}

/** What every template of one pillar sees. */
export type Shared = Record<'grains' | 'pillar' | 'opts', Dict>;

/** One minion's way through one tree. Faults are gathered, so that a user sees them all at once. */
export class Compilation {
  readonly faults: SourceError[] = [];

  constructor(
    readonly surroundings: Surroundings,
    public shared: Shared,
  ) {}

  /** `undefined` after a fault. As in Salt, what a template does to `grains`, `pillar` and `opts` lasts. */
  async render({ path, found }: SlsFile, saltenv: string, sls: string, defaults?: Dict): Promise<Value | undefined> {
    const { tree } = this.surroundings;
    const load = (name: string) => {
      const imported = tree.read(saltenv, name);
      return imported && sourceOf(imported);
    };
    try {
      return await untilFetched(() => {
        const input = sourceOf(found);
        const shared = /\{[{%]/.test(input.source) ? copyOf(this.shared) : this.shared;
        const own = Object.fromEntries(deepCopy(defaults ?? new Map()));
        const variables = { ...slsVariables(path, sls), ...own, ...shared, saltenv };
        const value = renderPipe(input, { ...this.surroundings, variables, load });
        this.shared = shared;
        return value;
      });
    } catch (error) {
      return this.note(error);
    }
  }

  note(error: unknown): undefined {
    if (!(error instanceof SourceError)) throw error;
    if (!this.faults.some(({ message }) => message === error.message)) this.faults.push(error);
    return undefined;
  }

  merge(base: Dict, changes: Dict): Dict {
    const { pillar_source_merging_strategy, pillar_merge_lists } = this.surroundings.settings;
    return merge(base, changes, pillar_source_merging_strategy, pillar_merge_lists);
  }
}

function copyOf({ grains, pillar, opts }: Shared): Shared {
  const copies = new Map<Value, Value>();
  return { grains: deepCopy(grains, copies), pillar: deepCopy(pillar, copies), opts: deepCopy(opts, copies) };
}
