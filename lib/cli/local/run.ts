/** `saltern local`: the local stack, its first push and its relay. */
import { join, resolve } from 'node:path';
import type { Transport } from '../../link/relay/framing.ts';
import { type Relay, startRelay } from '../../link/relay/index.ts';
import { StateError } from '../../local/files.ts';
import { LOOPBACK } from '../../local/http.ts';
import { type LocalStack, startLocalStack } from '../../local/index.ts';
import { divertLogs } from '../../local/log.ts';
import { StateDirectory } from '../../local/state.ts';
import { Client } from '../client.ts';
import { localConnection, stateDirectory } from '../connection.ts';
import { UsageError } from '../errors.ts';
import { importMaster } from '../estate/import.ts';
import { pushEstate } from '../estate/push.ts';
import { explained } from '../link.ts';
import { note, print } from '../terminal.ts';
import { pushOnChange } from './watch.ts';

export interface LocalOptions {
  readonly config?: string;
  readonly push: boolean;
  readonly state?: string;
  readonly watch?: boolean;
  readonly map?: string[];
  readonly import?: string;
  readonly retPort: number;
  readonly publishPort: number;
  readonly apiPort?: number;
  readonly transport?: Transport;
  /** In milliseconds. */
  readonly tick?: number;
  readonly deliverTwice?: boolean;
}

/** Of the stack's own relay, and of its token. */
const NAME = 'local';
const AWS_TICK_MS = 60_000;
const LEAST_TICK_MS = 100;

export async function runLocal(options: LocalOptions): Promise<void> {
  if (options.push && !options.config) {
    throw new UsageError('name the master config with --config DIR', 'Or pass --no-push to serve the last release.');
  }
  if (options.tick !== undefined && options.tick < LEAST_TICK_MS) throw new UsageError('--tick must be 0.1s or more');
  // Work in flight has timers and sockets, and is made to be cut short: the table is the truth.
  process.once('SIGINT', exitSoon).once('SIGTERM', exitSoon);
  try {
    await explained(start)(options);
  } catch (error) {
    exitSoon();
    throw error instanceof StateError ? new UsageError(error.message) : error;
  }
}

/** After the pending error, if any, has been printed. */
function exitSoon(): void {
  setImmediate(() => process.exit());
}

async function start(options: LocalOptions): Promise<void> {
  const state = await StateDirectory.open(stateDirectory(options));
  const log = join(state.path, 'functions.log');
  divertLogs(log);
  const lastEndpoint = state.saved.endpoint;
  const stack = await startLocalStack(state, { ...options, tickSeconds: (options.tick ?? AWS_TICK_MS) / 1000 });
  if (lastEndpoint && lastEndpoint !== stack.endpoint) {
    note(`The API has moved from ${lastEndpoint}. Give other links the new endpoint.`);
  }

  const client = new Client(localConnection({ endpoint: stack.endpoint, secret: state.saved.secret }, state.path));
  if (options.import) await importOnce(options.import, client, state, options);
  if (options.config) await serveEstate(options.config, client, state, options);
  if (options.tick === undefined) {
    await followTick(client, stack);
    stack.afterRelease(() => followTick(client, stack));
  }
  const relay = await openRelay(client, state, options);
  await stack.startSchedules();

  note(`Minions connect to ${LOOPBACK}, master_port ${relay.retPort}, publish_port ${relay.publishPort}.`);
  note(`The functions log to ${log}.`);
  print(`ready endpoint=${stack.endpoint}`);
}

/** The same command line starts the stack again, and a second import would bring back the keys deleted since. */
async function importOnce(dir: string, client: Client, state: StateDirectory, { map }: LocalOptions): Promise<void> {
  const { imported = [] } = state.saved;
  const path = resolve(dir);
  if (imported.includes(path)) return note(`${dir} was imported before. To do that again, run \`saltern import\`.`);
  await importMaster(client, dir, { map });
  await state.save({ imported: [...imported, path] });
}

async function serveEstate(dir: string, client: Client, state: StateDirectory, options: LocalOptions): Promise<void> {
  const push = async (): Promise<string[]> => [dir, ...(await pushEstate(client, dir, { map: options.map })).folders];
  const folders = await push();
  if (options.watch) await pushOnChange(folders, state.path, push);
}

async function followTick(client: Client, stack: LocalStack): Promise<void> {
  const { everyMs = AWS_TICK_MS } = await client.call('read/schedule', {});
  stack.setTick(Math.max(LEAST_TICK_MS, Math.min(everyMs, AWS_TICK_MS)) / 1000);
}

async function openRelay(client: Client, state: StateDirectory, options: LocalOptions): Promise<Relay> {
  const token = await relayToken(client, state);
  const { retPort, publishPort, transport } = options;
  const stateDir = await state.folder('relay');
  const log = (line: string): void => console.log(`relay: ${line}`);
  const { endpoint } = client;
  return startRelay({ endpoint, token, stateDir, name: NAME, host: LOOPBACK, retPort, publishPort, transport, log });
}

/** A new one if the last was revoked, or lost to a kill before it was saved. */
async function relayToken(client: Client, state: StateDirectory): Promise<string> {
  const { tokens } = await client.call('read/tokens', {});
  if (tokens.some((token) => token.name === NAME && token.state === 'active')) {
    if (state.saved.relayToken) return state.saved.relayToken;
    await client.call('keys/token-revoke', { name: NAME });
  }
  await state.save({ relayToken: undefined });
  const { token } = await client.call('keys/token-create', { name: NAME, kind: 'relay' });
  await state.save({ relayToken: token });
  return token;
}
