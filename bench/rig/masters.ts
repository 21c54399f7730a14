/** The two masters, started on the same estate. Both accept every key, and otherwise keep their defaults. */
import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { connect } from 'node:net';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { startGateway } from '../../lib/local/gateway/index.ts';
import { LOOPBACK } from '../../lib/local/http.ts';
import {
  Child,
  freePort,
  run,
  showOnFailure,
  succeeded,
  tempDir,
  textOf,
  writeFiles,
} from '../../test/support/processes.ts';
import { type Site as Ports, type Stack, startStack } from '../../test/support/stack.ts';
import { saltBin } from '../../test/support/tools.ts';
import { waitFor } from '../../test/support/wait.ts';
import { ESTATE } from './estate.ts';
import type { Invocation } from './handler-host.ts';
import { NODE, PACKAGE } from './package.ts';
import type { Answers } from './probe.ts';

export interface Master extends Ports {
  /** The processes whose CPU time and memory count. */
  pids: number[];
  /** `salt` or `saltern exec`. Gives what it printed. */
  exec(...args: string[]): Promise<string>;
  deleteKeys(ids: string[]): Promise<unknown>;
}

export interface Probed {
  pids: number[];
  ask<Name extends keyof Answers>(name: Name): ReturnType<Answers[Name]>;
}

export type Saltern = Master & Probed & { stack: Stack };

function probeEnvironment(): Record<string, string> {
  const preload = `--import=${join(PACKAGE, 'rig/probe.js')}`;
  return { NODE_OPTIONS: `${process.env.NODE_OPTIONS ?? ''} ${preload}`, SALTERN_BENCH_PROBES: tempDir() };
}

function probed({ pid = 0 }: ChildProcess, environment: Record<string, string>): Probed {
  const ask = (name: string): Promise<unknown> => {
    const socket = connect(join(environment.SALTERN_BENCH_PROBES ?? '', String(pid)));
    socket.write(name);
    return json(socket);
  };
  return { pids: [pid], ask: ask as Probed['ask'] };
}

export async function startSaltern({ tick }: { tick?: number } = {}): Promise<Saltern> {
  const env = probeEnvironment();
  const files = { ...ESTATE, master: { auto_accept: true } };
  const stack = await startStack({ files, env, tick, node: NODE, package: PACKAGE });
  return {
    ...probed(stack.child.process, env),
    stack,
    retPort: stack.retPort,
    publishPort: stack.publishPort,
    exec: (...args) => stack.ok('exec', ...args),
    deleteKeys: (ids) => stack.ok('key', '-y', '-d', ids.join(',')),
  };
}

/**
 * A second way into the same stack, on which the functions run in a process of their own. The gateway is in this
 * process, the relay in a third, and the table stays in the stack's.
 */
export async function startHandlersApart({ stack }: Saltern): Promise<Ports & Probed & { stop(): void }> {
  const env = { ...stack.environment(), ...probeEnvironment(), POWERTOOLS_LOG_LEVEL: 'WARN' };
  const host = fork(join(PACKAGE, 'rig/handler-host.js'), { env, execPath: NODE, execArgv: [] });
  const waiting = new Map<number, (result: unknown) => void>();
  let last = 0;
  host.on('message', ({ id, result }: { id: number; result: unknown }) => {
    waiting.get(id)?.(result);
    waiting.delete(id);
  });
  const gateway = await startGateway({
    operator: { secret: crypto.randomUUID(), user: 'nobody' },
    isSigned: () => false,
    invoke: (name, event) =>
      new Promise((resolve) => {
        waiting.set(++last, resolve);
        host.send({ id: last, name, event } satisfies Invocation);
      }),
  });
  const { retPort, publishPort } = await stack.startRelay('apart', { endpoint: gateway.endpoint });
  return {
    ...probed(host, env),
    retPort,
    publishPort,
    stop() {
      gateway.close();
      host.kill();
    },
  };
}

export async function startSaltMaster(settings: object = {}): Promise<Master> {
  const root = tempDir(ESTATE);
  const [retPort, publishPort] = [await freePort(), await freePort()];
  const master = {
    root_dir: root,
    user: userInfo().username,
    interface: LOOPBACK,
    ret_port: retPort,
    publish_port: publishPort,
    file_roots: { base: [join(root, 'salt')] },
    pillar_roots: { base: [join(root, 'pillar')] },
    log_file: join(root, 'master.log'),
    auto_accept: true,
    enable_fqdns_grains: false,
    ...settings,
  };
  writeFiles(root, { master });
  const child = new Child(saltBin('salt-master'), ['-c', root]);
  showOnFailure('salt-master', () => textOf(master.log_file) + child.stderr);
  await waitFor(async () => {
    const socket = connect(retPort, LOOPBACK);
    await once(socket, 'connect');
    return socket.destroy();
  });
  const command = (name: string, ...args: string[]): Promise<string> =>
    succeeded(run(saltBin(name), ['-c', root, ...args]));
  return {
    pids: [child.process.pid ?? 0],
    retPort,
    publishPort,
    exec: (...args) => command('salt', ...args),
    deleteKeys: (ids) => command('salt-key', '-y', '-d', ids.join(',')),
  };
}
