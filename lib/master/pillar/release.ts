/** A release's pillar for one minion. It needs no master, so `saltern check` runs the same code. */

import { merge } from '../../salt/merge.ts';
import { compilePillar, type ExtPillar, type PillarRequest, pillarenvOf } from '../../salt/pillar/index.ts';
import type { Sources } from '../../salt/render/index.ts';
import { type Dict, dictOf } from '../../salt/value.ts';
import { unpack } from '../../salt/wire/msgpack.ts';
import type { Release } from '../releases/release.ts';
import type { ExternalSpec } from './config.ts';

export interface ReleasePorts {
  readonly sources: Sources;
  /** Fetches one `vault`, `http_json` or `lambda` ext_pillar. */
  external(spec: ExternalSpec, pillar: Dict): Promise<Dict>;
}

export async function compileRelease(
  release: Pick<Release, 'config' | 'pillar' | 'readFile'>,
  request: PillarRequest,
  ports: ReleasePorts,
): Promise<Dict> {
  const { nodegroups, opts, pillar: config } = release.config;
  const { settings } = config;
  const trees = await release.pillar();
  const setup = {
    nodegroups,
    opts: dictOf(opts && unpack(opts)),
    sources: { file: (saltenv: string, path: string) => release.readFile(saltenv, path), ...ports.sources },
  };

  /** Each repository is a tree of its own, with its own top file. */
  async function git(entry: number): Promise<Dict> {
    const { id, grains, saltenv } = request;
    let merged: Dict = new Map();
    for (const tree of trees.git(entry, { saltenv, pillarenv: pillarenvOf(request, settings) })) {
      const alone = { ...setup, tree, settings: { ...settings, decrypt_pillar: [] } };
      const pillar = await compilePillar({ id, grains, saltenv: tree.envs()[0], pillarenv: request.pillarenv }, alone);
      merged = merge(merged, pillar, settings.pillar_source_merging_strategy, settings.pillar_merge_lists);
    }
    return merged;
  }

  const extPillars = config.extPillars.map(
    (spec): ExtPillar =>
      (pillar) =>
        spec.type === 'git' ? git(spec.entry) : ports.external(spec, pillar),
  );
  return compilePillar(request, { ...setup, settings, tree: trees.roots, extPillars });
}
