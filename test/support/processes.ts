/** Child processes and folders of a test file. Whatever is left is removed when the file ends. */
import { type ChildProcess, spawn } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { waitFor } from './wait.ts';

export type Options = { env?: NodeJS.ProcessEnv; cwd?: string; input?: string };
export type Result = { status: number | null; stdout: string; stderr: string };
/** By relative path. An object is written as JSON, which is YAML too; `null` removes the file. */
export type Files = Record<string, string | Buffer | object | null>;

const running = new Set<Child>();
const folders: string[] = [];
const logs = new Map<string, () => string>();

export class Child {
  stdout = '';
  stderr = '';
  readonly process: ChildProcess;
  readonly done: Promise<Result>;

  constructor(command: string, args: string[], { env, cwd, input }: Options = {}) {
    // In a process group of its own, so that its children end with it.
    this.process = spawn(command, args, { cwd, env: { ...process.env, ...env }, detached: true });
    this.process.stdout?.setEncoding('utf8').on('data', (text) => (this.stdout += text));
    this.process.stderr?.setEncoding('utf8').on('data', (text) => (this.stderr += text));
    this.process.stdin?.on('error', () => {}).end(input);
    running.add(this);
    this.done = once(this.process, 'close')
      .then(([status]) => ({ status, stdout: this.stdout, stderr: this.stderr }))
      .finally(() => running.delete(this));
  }

  get alive() {
    return this.process.exitCode === null && this.process.signalCode === null;
  }

  /** Waits for the pattern on either stream, and fails at once if the process ends first. */
  async printed(pattern: RegExp, timeout = 120_000) {
    const match = () => pattern.exec(this.stdout + this.stderr);
    await waitFor(() => match() || !running.has(this), { timeout, interval: 25 }).catch(() => {});
    const found = match();
    if (!found)
      throw new Error(`${this.process.spawnargs.join(' ')} did not print ${pattern}:\n${this.stdout}${this.stderr}`);
    return found;
  }

  /** Signals the whole group. For the leader alone, use `process.kill`. */
  signal(name: NodeJS.Signals) {
    try {
      if (running.has(this)) process.kill(-(this.process.pid as number), name);
    } catch {
      // The group has ended.
    }
  }

  async stop(name: NodeJS.Signals = 'SIGTERM') {
    this.signal(name);
    const lastResort = setTimeout(() => this.signal('SIGKILL'), 15_000);
    if (this.alive) await once(this.process, 'exit');
    clearTimeout(lastResort);
    this.signal('SIGKILL');
    // A detached grandchild may still hold the pipes.
    const release = setTimeout(() => {
      for (const stream of this.process.stdio) stream?.destroy();
    }, 500);
    return this.done.finally(() => clearTimeout(release));
  }
}

export function run(command: string, args: string[], options?: Options) {
  return new Child(command, args, options).done;
}

/** The standard output of a command that must succeed. */
export async function succeeded(result: Promise<Result>) {
  const { status, stdout, stderr } = await result;
  if (status !== 0) throw new Error(`the command ended with status ${status}:\n${stdout}${stderr}`);
  return stdout;
}

export function tempDir(files: Files = {}) {
  const dir = mkdtempSync(join(tmpdir(), 'saltern-'));
  folders.push(dir);
  writeFiles(dir, files);
  return dir;
}

export function writeFiles(dir: string, files: Files) {
  for (const [name, content] of Object.entries(files)) {
    const path = join(dir, name);
    mkdirSync(dirname(path), { recursive: true });
    if (content === null) rmSync(path, { force: true });
    else
      writeFileSync(
        path,
        typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content, null, 2),
      );
  }
}

export function textOf(path: string) {
  return existsSync(path) ? readFileSync(path, 'utf8') : '';
}

/** Below the range of outgoing connections, so that it is still free when a killed server comes back. */
export async function freePort(): Promise<number> {
  const port = randomInt(10_000, 20_000);
  const server = createServer().listen(port, '127.0.0.1');
  try {
    await once(server, 'listening');
  } catch {
    return freePort();
  }
  await once(server.close(), 'close');
  return port;
}

/** Its end is shown when a test fails. */
export function showOnFailure(title: string, log: () => string) {
  logs.set(title, log);
}

export function recentLogs() {
  const tail = (text: string) =>
    text
      .split('\n')
      .filter((line) => line && !line.startsWith('{"_aws"'))
      .slice(-25)
      .map((line) => line.slice(0, 1500));
  return [...logs].map(([title, log]) => `--- ${title}\n${tail(log()).join('\n')}\n`).join('');
}

export async function cleanUp() {
  await Promise.all([...running].map((child) => child.stop('SIGKILL')));
  for (const dir of folders.splice(0)) rmSync(dir, { recursive: true, force: true, maxRetries: 5 });
  logs.clear();
}

function killAll() {
  for (const child of running) child.signal('SIGKILL');
}
process.on('exit', killAll);
// Ctrl-C does not reach other process groups.
for (const name of ['SIGINT', 'SIGTERM'] as const) {
  process.once(name, () => {
    killAll();
    process.kill(process.pid, name);
  });
}
