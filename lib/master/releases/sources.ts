import * as z from 'zod';
import { ANY_ENV, type SourceFile, SourceTree } from './tree.ts';

// The files that the master renders travel as one bundle, so that a cold function needs one read and not one an SLS.

type Files = ReadonlyMap<string, SourceFile>;

/** One repository of a `git` ext_pillar, at the commits that were pushed. */
export interface GitPillarRepo {
  /** The place of its entry in `ext_pillar`. */
  readonly entry: number;
  /** Its branch is `__env__`: the request's environment chooses one of the tree's. */
  readonly dynamic: boolean;
  readonly tree: SourceTree;
}

export class PillarSources {
  constructor(
    readonly roots: SourceTree,
    readonly repos: readonly GitPillarRepo[],
  ) {}

  /** The trees of one `git` ext_pillar that apply to a request, each with one environment and its own top file. */
  git(entry: number, request: { pillarenv?: string | null; saltenv?: string | null }): SourceTree[] {
    return this.repos
      .filter((repo) => repo.entry === entry)
      .flatMap(({ dynamic, tree }) => {
        const env = dynamic ? request.pillarenv || request.saltenv || 'base' : tree.envs()[0];
        if (env === undefined || (request.pillarenv && request.pillarenv !== env)) return [];
        const files = tree.files.get(env) ?? tree.files.get(ANY_ENV);
        return files ? [new SourceTree(new Map([[env, files]]))] : [];
      });
  }
}

const storedFile = z.object({ file: z.string(), content: z.base64() });
const storedTree = z.object({
  declared: z.array(z.string()),
  envs: z.array(z.tuple([z.string(), z.array(z.tuple([z.string(), z.number()]))])),
});
const storedPillar = z.object({
  files: z.array(storedFile),
  roots: storedTree,
  repos: z.array(z.object({ entry: z.number(), dynamic: z.boolean(), tree: storedTree })),
});

function storeFile({ file, content }: SourceFile): z.infer<typeof storedFile> {
  return { file, content: Buffer.from(content).toString('base64') };
}

function loadFile({ file, content }: z.infer<typeof storedFile>): SourceFile {
  return { file, content: Buffer.from(content, 'base64') };
}

export function encodePillar({ roots, repos }: PillarSources): Buffer {
  // Environments often share a root, so a file is stored once and named by its number.
  const numbers = new Map<SourceFile, number>();
  const numberOf = (file: SourceFile): number => {
    if (!numbers.has(file)) numbers.set(file, numbers.size);
    return numbers.get(file) as number;
  };
  const storeTree = (tree: SourceTree): z.infer<typeof storedTree> => ({
    declared: tree.envs(),
    envs: [...tree.files].map(([env, files]) => [env, [...files].map(([path, file]) => [path, numberOf(file)])]),
  });
  const trees = { roots: storeTree(roots), repos: repos.map((repo) => ({ ...repo, tree: storeTree(repo.tree) })) };
  return Buffer.from(JSON.stringify({ ...trees, files: [...numbers.keys()].map(storeFile) }));
}

export function decodePillar(encoded: Buffer): PillarSources {
  const stored = storedPillar.parse(JSON.parse(encoded.toString()));
  const files = stored.files.map(loadFile);
  const loadFiles = (paths: [string, number][]): Files =>
    new Map(paths.map(([path, number]) => [path, files[number] as SourceFile]));
  const loadTree = ({ declared, envs }: z.infer<typeof storedTree>): SourceTree =>
    new SourceTree(new Map(envs.map(([env, paths]) => [env, loadFiles(paths)])), declared);
  return new PillarSources(
    loadTree(stored.roots),
    stored.repos.map((repo) => ({ ...repo, tree: loadTree(repo.tree) })),
  );
}

export function encodeReactor(files: readonly SourceFile[]): Buffer {
  return Buffer.from(JSON.stringify(files.map(storeFile)));
}

export function decodeReactor(encoded: Buffer): SourceFile[] {
  return z.array(storedFile).parse(JSON.parse(encoded.toString())).map(loadFile);
}
