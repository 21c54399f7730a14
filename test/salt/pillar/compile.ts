import { SourceTree } from '../../../lib/master/releases/tree.ts';
import { compilePillar, pillarSettings } from '../../../lib/salt/pillar/index.ts';
import { dict } from '../../../lib/salt/value.ts';
import { GRAINS } from './trees.ts';

/** Compiles a tree in the form of trees.ts. */
export function compile({ files, config = {}, request = {}, ext = undefined, sources = {} }) {
  const envs = new Map();
  for (const [file, text] of Object.entries(files)) {
    const [env, ...path] = file.split('/');
    envs.set(env, (envs.get(env) ?? new Map()).set(path.join('/'), { file, content: Buffer.from(text) }));
  }
  return compilePillar(
    { ...request, id: GRAINS.id, grains: dict(GRAINS), override: dict(request.override) },
    {
      settings: pillarSettings.parse(config),
      tree: new SourceTree(envs),
      nodegroups: config.nodegroups,
      opts: dict(config),
      extPillars: ext && [async () => dict(ext)],
      sources,
    },
  );
}
