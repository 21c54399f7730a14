/** `saltern local`: the local stack, its first push and its relay. */
import { join } from 'node:path';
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
  if (options.import) await importMaster(client, options.import);
  if (options.config) await serveEstate(options.config, client, stack, state, options);
  const relay = await openRelay(client, state, options);
  stack.startSchedules();

  note(`Minions connect to ${LOOPBACK}, master_port ${relay.retPort}, publish_port ${relay.publishPort}.`);
  note(`The functions log to ${log}.`);
  print(`ready endpoint=${stack.endpoint}`);
}

async function serveEstate(
  dir: string,
  client: Client,
  stack: LocalStack,
  state: StateDirectory,
  { map, tick, watch }: LocalOptions,
): Promise<void> {
  async function push(): Promise<readonly string[]> {
    const { config, folders } = await pushEstate(client, dir, { map });
    const wanted = Math.min(config.reaping?.everyMs ?? AWS_TICK_MS, AWS_TICK_MS);
    stack.setTick((tick ?? Math.max(wanted, LEAST_TICK_MS)) / 1000);
    return [dir, ...folders];
  }
  const folders = await push();
  if (watch) await pushOnChange(folders, state.path, push);
}

async function openRelay(client: Client, state: StateDirectory, options: LocalOptions): Promise<Relay> {
  const token = state.saved.relayToken ?? (await createToken(client));
  await state.save({ relayToken: token });
  const { retPort, publishPort, transport } = options;
  const stateDir = await state.folder('relay');
  const log = (line: string): void => console.log(`relay: ${line}`);
  const { endpoint } = client;
  return startRelay({ endpoint, token, stateDir, name: 'local', host: LOOPBACK, retPort, publishPort, transport, log });
}

async function createToken(client: Client): Promise<string> {
  const { token } = await client.call('keys/token-create', { name: 'local', kind: 'relay' });
  return token;
}
