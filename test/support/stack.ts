/** The local stack and the `saltern` command, run as a user runs them. */
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { builtPackage } from './build.ts';
import {
  Child,
  type Files,
  freePort,
  type Options,
  showOnFailure,
  succeeded,
  tempDir,
  textOf,
  writeFiles,
} from './processes.ts';

export { waitFor } from './wait.ts';

export type Call = { function: string; service: string; operation: string; target?: string };
export type Transport = 'zeromq' | 'tcp';
/** Where a minion connects: a stack's own relay, or another. */
export type Site = { retPort: number; publishPort: number; transport?: Transport };

export interface StackOptions {
  /** The estate, such as `{master: {auto_accept: true}, 'salt/top.sls': '...'}`. See `estate` for the default roots. */
  files?: Files;
  /** An estate that exists, instead of `files`; or `false` for none. */
  config?: string | false;
  /** A state directory that exists. */
  state?: string;
  transport?: Transport;
  /** Seconds between the runs of scheduled functions. */
  tick?: number;
  deliverTwice?: boolean;
  /** More arguments of `saltern local`. */
  args?: string[];
  env?: NodeJS.ProcessEnv;
  /** Another Node, and another package folder, than this run's. */
  node?: string;
  package?: string;
}

const RECORDER = fileURLToPath(new URL('record-calls.js', import.meta.url));
const ROOTS = { file_roots: { base: ['salt'] }, pillar_roots: { base: ['pillar'] } };

/** A `master` given as an object has its roots in `salt/` and `pillar/`, unless it names others. Text is left alone. */
function estate(files: Files): Files {
  const { master } = files;
  if (!master || typeof master === 'string' || Buffer.isBuffer(master)) return files;
  return { 'salt/.keep': '', 'pillar/.keep': '', ...files, master: { ...ROOTS, ...master } };
}

/** Runs `saltern` with no stack. */
export async function saltern(args: string[], options?: Options) {
  return new Child(process.execPath, [join(await builtPackage(), 'bin/saltern.js'), ...args], options).done;
}

/** The stacks of this test file. */
export const stacks: Stack[] = [];

export async function startStack(options: StackOptions = {}) {
  const bin = join(options.package ?? (await builtPackage()), 'bin/saltern.js');
  const stack = new Stack(options, bin, await freePort(), await freePort());
  stacks.push(stack);
  await stack.start();
  return stack;
}

export class Stack implements Site {
  readonly dir = tempDir();
  readonly state: string;
  readonly config: string;
  readonly transport?: Transport;
  endpoint = '';
  /** The `saltern local` process. */
  child!: Child;

  constructor(
    readonly options: StackOptions,
    readonly bin: string,
    readonly retPort: number,
    readonly publishPort: number,
  ) {
    this.state = options.state ?? join(this.dir, 'state');
    this.config = options.config || join(this.dir, 'estate');
    this.transport = options.transport;
    if (!options.config) this.write({ master: {}, ...options.files });
    showOnFailure(`saltern local in ${this.dir}`, () => this.log() + this.child.stderr);
  }

  /** Starts it, again after `kill` or `stop`, on the same ports and state. */
  async start() {
    const { config, transport, tick, deliverTwice, args = [], env, node = process.execPath } = this.options;
    const flags = [
      ...(config === false ? ['--no-push'] : ['--config', this.config]),
      ...['--state', this.state, '--ret-port', `${this.retPort}`, '--publish-port', `${this.publishPort}`],
      ...(transport ? ['--transport', transport] : []),
      ...(tick ? ['--tick', `${tick}`] : []),
      ...(deliverTwice ? ['--deliver-twice'] : []),
    ];
    const preload = process.env.SALTERN_TEST_RUN ? ['--import', RECORDER] : [];
    this.child = new Child(node, [...preload, this.bin, 'local', ...flags, ...args], {
      cwd: this.dir,
      env: { SALTERN_TEST_CALLS: join(this.dir, 'calls.jsonl'), ...env },
    });
    const ready = await this.child.printed(/^ready endpoint=(\S+)\n/m).catch((error) => {
      throw new Error(`${error.message}\n${this.log().slice(-4000)}`);
    });
    this.endpoint = ready[1] as string;
  }

  /** `kill -9`. */
  kill() {
    return this.child.stop('SIGKILL');
  }

  stop() {
    return this.child.stop();
  }

  /** `kill -9`, then a new start. The queues are in memory, so this also loses every message. */
  async restart() {
    await this.kill();
    await this.start();
  }

  /** A `saltern` command that keeps running, or needs input or its own environment. */
  spawn(args: string[], options: Options = {}) {
    const env = { SALTERN_STATE: this.state, ...options.env };
    return new Child(this.options.node ?? process.execPath, [this.bin, ...args], { cwd: this.dir, ...options, env });
  }

  /** Resolves to `{status, stdout, stderr}`, whatever the status. */
  saltern(...args: string[]) {
    return this.spawn(args).done;
  }

  /** The standard output of a command that must succeed. */
  ok(...args: string[]) {
    return succeeded(this.saltern(...args));
  }

  /** What a command prints with `--out json`, also when a minion failed (status 1). */
  async json(...args: string[]) {
    const { status, stdout, stderr } = await this.saltern('--out', 'json', ...args);
    if (!stdout) throw new Error(`saltern ${args.join(' ')} printed nothing, status ${status}:\n${stderr}`);
    return JSON.parse(stdout);
  }

  write(files: Files) {
    writeFiles(this.config, estate(files));
  }

  /** Changes these files of the estate, and pushes it. */
  push(files: Files = {}) {
    this.write(files);
    return this.ok('push', this.config);
  }

  /** Creates a token, and returns the file that holds it. */
  async tokenFile(name: string, ...flags: string[]) {
    writeFiles(this.dir, { [`${name}.token`]: await this.ok('token', 'create', name, ...flags) });
    return join(this.dir, `${name}.token`);
  }

  /** Another site: `saltern relay`, enrolled with a token of this name. */
  async startRelay(name: string, { endpoint = this.endpoint, args = [] as string[] } = {}) {
    const [retPort, publishPort] = [await freePort(), await freePort()];
    const command = [
      ...['relay', '--endpoint', endpoint, '--token-file', await this.tokenFile(name, '--relay')],
      ...['--state-dir', join(this.dir, `relay-${name}`), '--host', '127.0.0.1'],
      ...['--ret-port', `${retPort}`, '--publish-port', `${publishPort}`, ...args],
    ];
    const start = async () => {
      const child = this.spawn(command);
      showOnFailure(`relay ${name}`, () => child.stderr);
      await child.printed(/^ready /m);
      return child;
    };
    const relay = {
      retPort,
      publishPort,
      child: await start(),
      stop: () => relay.child.stop(),
      kill: () => relay.child.stop('SIGKILL'),
      start: async () => {
        relay.child = await start();
      },
    };
    return relay;
  }

  /** What the functions logged, metrics included. */
  log() {
    return textOf(join(this.state, 'functions.log'));
  }

  /** The functions' environment, for a test's own AWS client. The emulators' port changes with each start. */
  environment(): Record<string, string> {
    return JSON.parse(textOf(join(this.state, 'local.json'))).environment;
  }

  /** Every AWS call so far. */
  calls(): Call[] {
    const lines = textOf(join(this.dir, 'calls.jsonl')).split('\n').slice(0, -1);
    return lines.map((line) => JSON.parse(line));
  }
}
