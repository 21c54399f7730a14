/** The state directory: all that a local master keeps between runs. */
import { randomBytes } from 'node:crypto';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { Level } from 'level';
import * as z from 'zod';
import { readJson, replaceFile, StateError } from './files.ts';

const saved = z.object({
  /** With `secret`, all that the `saltern` command needs. */
  endpoint: z.string().optional(),
  secret: z.string(),
  credentials: z.object({ accessKeyId: z.string(), secretAccessKey: z.string() }),
  relayToken: z.string().optional(),
  /** The folders that `--import` has adopted. */
  imported: z.array(z.string()).optional(),
  /** The functions' environment. With it, AWS tools can look into the table, the queues and the bucket. */
  environment: z.record(z.string(), z.string()).optional(),
});
export type Saved = z.infer<typeof saved>;

export class StateDirectory {
  readonly path: string;
  readonly #lock: Level;
  #saved: Saved;

  private constructor(path: string, lock: Level, content: Saved) {
    this.path = path;
    this.#lock = lock;
    this.#saved = content;
  }

  static async open(path: string): Promise<StateDirectory> {
    await mkdir(path, { recursive: true, mode: 0o700 });
    const lock = await takeLock(path);
    const file = join(path, 'local.json');
    const content = saved.safeParse((await readJson(file)) ?? newSecrets());
    if (!content.success) throw new StateError(`${file} is damaged:\n${z.prettifyError(content.error)}`);
    return new StateDirectory(path, lock, content.data);
  }

  get saved(): Saved {
    return this.#saved;
  }

  async save(changes: Partial<Saved>): Promise<void> {
    this.#saved = { ...this.#saved, ...changes };
    await replaceFile(join(this.path, 'local.json'), `${JSON.stringify(this.#saved, null, 2)}\n`);
  }

  /** A private folder, even where the state directory was made by somebody else's umask. */
  async folder(name: string): Promise<string> {
    const path = join(this.path, name);
    await mkdir(path, { recursive: true, mode: 0o700 });
    return path;
  }

  close(): Promise<void> {
    return this.#lock.close();
  }
}

/** LevelDB's lock belongs to the process, so unlike a pid file it cannot outlive a kill or a reboot. */
async function takeLock(path: string): Promise<Level> {
  const lock = new Level(join(path, 'lock'));
  await lock.open().catch((error: { cause?: { code?: string; message?: string } }) => {
    throw new StateError(
      error.cause?.code === 'LEVEL_LOCKED'
        ? `${path} is in use by another \`saltern local\`. Stop that one, or give this one its own --state`
        : `cannot use ${path} as a state directory: ${error.cause?.message}`,
    );
  });
  return lock;
}

function newSecrets(): Saved {
  const random = (): string => randomBytes(32).toString('base64url');
  return { secret: random(), credentials: { accessKeyId: 'LOCAL', secretAccessKey: random() } };
}
