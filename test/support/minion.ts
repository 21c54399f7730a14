/** A real, unmodified salt-minion on loopback. */
import { join } from 'node:path';
import { minionConfig } from '../../scripts/minion-config.js';
import { Child, type Files, run, showOnFailure, tempDir, textOf, writeFiles } from './processes.ts';
import type { Site, Stack } from './stack.ts';
import { type SaltLine, saltBin } from './tools.ts';
import { waitFor } from './wait.ts';

export interface MinionOptions {
  id: string;
  line?: SaltLine;
  /** Over the defaults. A key set to `undefined` is left out. */
  config?: object;
  /** In its config folder, such as `minion.d/x.conf` or `grains`. */
  files?: Files;
  env?: NodeJS.ProcessEnv;
}

/** Starts the daemon and returns at once. `await minion.ready()` waits until it takes jobs. */
export function startMinion(site: Site, options: MinionOptions) {
  return new Minion(site, options).start();
}

/** Accepts the keys by hand as they turn up, and waits until each minion takes jobs. */
export async function acceptMinions(stack: Stack, ...minions: Minion[]) {
  for (const { id } of minions) {
    await waitFor(async () => (await stack.json('key', '-L')).minions_pre.includes(id), { interval: 500 });
    await stack.ok('key', '-y', '-a', id);
  }
  await Promise.all(minions.map((minion) => minion.ready()));
}

/** `new Minion(...)` only writes the config, which is enough for `call`. */
export class Minion {
  readonly root = tempDir();
  readonly configDir = join(this.root, 'etc/salt');
  readonly pkiDir = join(this.configDir, 'pki/minion');
  readonly id: string;
  child?: Child;
  #logOffset = 0;

  constructor(
    { retPort, publishPort, transport = 'zeromq' }: Site,
    readonly options: MinionOptions,
  ) {
    this.id = options.id;
    const minion = {
      ...minionConfig({ id: this.id, root: this.root, retPort, publishPort }),
      transport,
      pki_dir: this.pkiDir,
      log_file: join(this.root, 'minion.log'),
      log_level_logfile: 'info',
      ...options.config,
    };
    writeFiles(this.configDir, { minion, ...options.files });
    showOnFailure(`minion ${this.id} in ${this.root}`, () => this.log() || (this.child?.stderr ?? ''));
  }

  start() {
    this.#logOffset = this.log().length;
    const { line, env } = this.options;
    this.child = new Child(saltBin('salt-minion', line), ['-c', this.configDir, '--disable-keepalive'], { env });
    return this;
  }

  /** Waits for a line that was logged since the last start. */
  logged(pattern: RegExp, timeout = 120_000) {
    return waitFor(() => pattern.exec(this.log().slice(this.#logOffset)), { timeout });
  }

  /** It has signed in, has its pillar, and has fired its start event. */
  async ready() {
    await this.logged(/Minion is ready to receive requests/);
    return this;
  }

  /** Kills it with its jobs, unless a gentler signal is given. */
  async stop(signal: NodeJS.Signals = 'SIGKILL') {
    await this.child?.stop(signal);
  }

  /** `salt-call`. Resolves to `{status, stdout, stderr}`. */
  call(...args: string[]) {
    const { line, env } = this.options;
    return run(saltBin('salt-call', line), ['-c', this.configDir, ...args], { env });
  }

  /** What the function returned to `salt-call`. */
  async json(...args: string[]) {
    const { status, stdout, stderr } = await this.call('--out', 'json', ...args);
    if (!stdout) throw new Error(`salt-call ${args.join(' ')} printed nothing, status ${status}:\n${stderr}`);
    return JSON.parse(stdout).local;
  }

  log() {
    return textOf(join(this.root, 'minion.log'));
  }
}
