import { randomBytes } from 'node:crypto';
import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { LinkSetupError, reasonOf } from './errors.ts';
import { linkSecret } from './protocol.ts';

export function newLinkSecret(): string {
  return randomBytes(32).toString('base64url');
}

/** What a link keeps across restarts. */
export class LinkState {
  readonly secret: string;
  readonly #dir: string;

  constructor(dir: string) {
    this.#dir = dir;
    try {
      mkdirSync(dir, { recursive: true, mode: 0o700 });
      this.secret = this.#read('secret') ?? this.#write('secret', newLinkSecret());
    } catch (cause) {
      throw new LinkSetupError(`cannot keep the link's secret in ${dir}: ${reasonOf(cause)}`, { cause });
    }
    if (!linkSecret.safeParse(this.secret).success) {
      throw new LinkSetupError(`${join(dir, 'secret')} is damaged; delete it to enrol as a new link`);
    }
  }

  /** How many subscribers the link had when it last ran; undefined if it has never reached the master. */
  get subscribers(): number | undefined {
    const text = this.#read('subscribers');
    return text === undefined ? undefined : Number.parseInt(text, 10) || 0;
  }

  rememberSubscribers(count: number): void {
    this.#write('subscribers', String(count));
  }

  #read(name: string): string | undefined {
    try {
      return readFileSync(join(this.#dir, name), 'utf8').trim();
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
      throw error;
    }
  }

  #write(name: string, text: string): string {
    const file = join(this.#dir, name);
    writeFileSync(`${file}.new`, `${text}\n`, { mode: 0o600, flush: name === 'secret' });
    renameSync(`${file}.new`, file);
    return text;
  }
}
