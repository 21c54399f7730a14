import { spawn } from 'node:child_process';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';

export class GitError extends Error {
  override readonly name = 'GitError';
}

export type RefType = 'branch' | 'tag' | 'sha';

export interface TreeEntry {
  readonly path: string;
  readonly mode: number;
  /** Where the blob's content is on this machine. */
  readonly blob: string;
}

/** A URL without the user name and password that it may hold. */
export function withoutLogin(text: string): string {
  return text.replace(/\b(https?:\/\/)[^/\s]*@/gi, '$1');
}

/** A bare clone in a scratch folder, made by the operator's own git with its own credentials. */
export class Repository {
  readonly refs = { branch: new Map<string, string>(), tag: new Map<string, string>() };
  readonly #extracted = new Set<string>();
  #shallow = true;

  private constructor(private readonly dir: string) {}

  static async clone(url: string, dir: string): Promise<Repository> {
    await git(['clone', '--quiet', '--bare', '--depth=1', '--no-single-branch', '--', url, dir]);
    const repository = new Repository(dir);
    const refs = await repository.#git(['for-each-ref', '--format=%(refname) %(objectname) %(*objectname)']);
    for (const [, kind, name = '', object = '', peeled] of refs.matchAll(/^refs\/(heads|tags)\/(\S+) (\w+) (\w*)$/gm)) {
      repository.refs[kind === 'heads' ? 'branch' : 'tag'].set(name, peeled || object);
    }
    return repository;
  }

  async resolve(ref: string, types: readonly RefType[]): Promise<string | undefined> {
    for (const type of types) {
      const commit = type === 'sha' ? await this.#findCommit(ref) : this.refs[type].get(ref);
      if (commit) return commit;
    }
    return undefined;
  }

  /** The files and links of a commit, exactly as committed: no attribute or filter changes them. */
  async tree(commit: string): Promise<TreeEntry[]> {
    const listed = await this.#git(['ls-tree', '-r', '-z', commit]);
    const entries = [...listed.matchAll(/(\d+) (\w+) (\w+)\t([^\0]+)\0/g)].filter(([, , type]) => type === 'blob');
    await this.#extract(entries.map(([, , , hash]) => hash as string));
    return entries.map(([, mode = '', , hash = '', path = '']) => ({
      path,
      mode: Number.parseInt(mode, 8),
      blob: join(this.dir, `blob-${hash}`),
    }));
  }

  async #findCommit(ref: string): Promise<string | undefined> {
    if (!/^[0-9a-f]{4,64}$/i.test(ref)) return undefined;
    if (this.#shallow)
      await this.#git(['fetch', '--quiet', '--depth=2147483647', 'origin', '+refs/heads/*:refs/heads/*']);
    this.#shallow = false;
    return this.#git(['rev-parse', '--verify', '--quiet', `${ref}^{commit}`]).then(
      (commit) => commit.trim(),
      () => undefined,
    );
  }

  async #extract(hashes: readonly string[]): Promise<void> {
    const wanted = [...new Set(hashes)].filter((hash) => !this.#extracted.has(hash));
    if (wanted.length === 0) return;
    const batch = await git(['--git-dir', this.dir, 'cat-file', '--batch'], `${wanted.join('\n')}\n`);
    let at = 0;
    for (const hash of wanted) {
      const start = batch.indexOf('\n', at) + 1;
      const size = Number(batch.toString('latin1', at, start).split(' ')[2]);
      await writeFile(join(this.dir, `blob-${hash}`), batch.subarray(start, start + size));
      this.#extracted.add(hash);
      at = start + size + 1;
    }
  }

  async #git(args: readonly string[]): Promise<string> {
    return (await git(['--git-dir', this.dir, ...args])).toString();
  }
}

async function git(args: readonly string[], input = ''): Promise<Buffer> {
  // In a git hook, these point at the operator's own repository.
  const { GIT_DIR, GIT_WORK_TREE, GIT_INDEX_FILE, GIT_OBJECT_DIRECTORY, ...env } = process.env;
  const child = spawn('git', args, { env: { GIT_TERMINAL_PROMPT: '0', ...env } });
  const status = new Promise<number | null>((resolve, reject) => {
    child.on('close', resolve).on('error', () => reject(new GitError('git is not installed on this machine')));
  });
  child.stdin.on('error', () => {}).end(input);
  const [code, output, errors] = await Promise.all([status, buffer(child.stdout), buffer(child.stderr)]);
  if (code !== 0) throw new GitError(withoutLogin(errors.toString().trim().split('\n')[0] ?? ''));
  return output;
}
