import { once } from 'node:events';
import { createServer as createHttpServer } from 'node:http';
import { type AddressInfo, createServer, type Server } from 'node:net';
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { pack } from '../../salt/wire/msgpack.ts';
import { ClaimLoop, type ClaimLoopOptions } from '../claims.ts';
import { LinkClient, type LinkClientOptions } from '../client.ts';
import { LinkRefused, LinkSetupError, reasonOf } from '../errors.ts';
import { type Log, quieted } from '../log.ts';
import { LinkState } from '../state.ts';
import { Connection, LIMITS, type Limits, type Site } from './connection.ts';
import type { Port, Transport } from './framing.ts';
import { isClear } from './outline.ts';
import { Subscribers, TIMING, type Timing } from './subscribers.ts';

export interface RelayOptions extends Pick<LinkClientOptions, 'endpoint' | 'token' | 'maxRequests' | 'maxSignIns'> {
  stateDir: string;
  name?: string;
  host: string;
  /** For each port, 0 picks a free one. */
  retPort: number;
  publishPort: number;
  healthPort?: number;
  /** Refuses the other transport. Without it, both are served. */
  transport?: Transport;
  log?: Log;
  tuning?: Partial<Limits & Timing & Pick<ClaimLoopOptions, 'pollMs' | 'pingMs'>>;
}

export interface Relay {
  retPort: number;
  publishPort: number;
  healthPort?: number;
  link: string;
  close(): Promise<void>;
}

/** A minion's daemon and jobs hold a few request sockets each. */
const MAX_CONNECTIONS_PER_PORT = 20_000;
/** Below the idle limits of common NAT gateways and load balancers, the lowest of which is 60 s. */
const KEEP_ALIVE_MS = 45_000;
const CLOSE_GRACE_MS = 2_000;

/** Rejects if the master refuses the link, or cannot be reached on the link's very first run. */
export async function startRelay(options: RelayOptions): Promise<Relay> {
  const log = quieted(options.log ?? (() => {}));
  const tuning = { ...LIMITS, ...TIMING, ...options.tuning };
  const state = new LinkState(options.stateDir);
  const expected = state.subscribers;
  const client = new LinkClient({ ...options, secret: state.secret, kind: 'relay', name: options.name ?? hostname() });
  const connections = new Set<Connection>();
  const servers: Server[] = [];
  let publishPort = options.publishPort;
  let closing = false;

  const remember = (count: number): void => {
    try {
      state.rememberSubscribers(count);
    } catch (error) {
      log(`cannot note the number of subscribers: ${reasonOf(error)}`);
    }
  };
  const subscribers = new Subscribers({
    ...tuning,
    expected: expected ?? 0,
    remember,
    onReachable: () => void claims.claim(),
    onNewcomers: () => claims.announceNewcomers(),
  });
  const claims: ClaimLoop = new ClaimLoop({
    ...options.tuning,
    client,
    log,
    subscribers: () => subscribers.reachable,
    publish: (payload) => subscribers.publish(payload),
  });

  async function answer(envelope: Buffer, from: Connection): Promise<Buffer | undefined> {
    const { source } = from;
    try {
      if (!isClear(envelope)) return await client.request(envelope, subscribers.count, () => from.closed);
      const turn = ++from.signIns;
      return await client.signIn(envelope, { publishPort, source }, () => from.closed || from.signIns > turn);
    } catch (error) {
      const refused = error instanceof LinkRefused;
      if (!closing) log(`${refused ? `refused a request from ${source}` : 'gave up a request'}: ${reasonOf(error)}`);
      // A minion logs a bare string and fails at once. After a passing fault, silence makes it ask again.
      return refused ? pack(`Saltern refused this request: ${error.message}`) : undefined;
    }
  }
  const site: Site = {
    transport: options.transport,
    limits: tuning,
    log,
    heldBytes: 0,
    answer,
    subscribe: (connection) => subscribers.add(connection),
  };

  function minionServer(port: Port): Server {
    const server = createServer({ noDelay: true, keepAlive: true, keepAliveInitialDelay: KEEP_ALIVE_MS }, (socket) => {
      const connection = new Connection(socket, port, site);
      connections.add(connection);
      socket.on('close', () => {
        connections.delete(connection);
        subscribers.remove(connection);
      });
    });
    server.maxConnections = MAX_CONNECTIONS_PER_PORT;
    return server.on('drop', () => log(`the ${port} port is at its limit of ${MAX_CONNECTIONS_PER_PORT} connections`));
  }

  const health = createHttpServer((_request, response) => {
    const { fault, doorbellConnected: doorbell } = claims;
    const report = { ok: !fault, error: fault?.message, link: client.link, doorbell, subscribers: subscribers.count };
    response.writeHead(fault ? 503 : 200, { 'content-type': 'application/json', connection: 'close' });
    response.end(`${JSON.stringify(report)}\n`);
  });

  async function listen(server: Server, port: number): Promise<number> {
    servers.push(server.listen({ host: options.host, port, backlog: 4096 }));
    await once(server, 'listening').catch((cause: unknown) => {
      throw new LinkSetupError(`cannot listen on ${options.host} port ${port}: ${reasonOf(cause)}`, { cause });
    });
    server.on('error', (error) => log(`cannot accept a connection: ${reasonOf(error)}`));
    return (server.address() as AddressInfo).port;
  }

  const heartbeat = setInterval(() => {
    for (const connection of connections) connection.beat();
  }, tuning.heartbeatMs);

  async function close(): Promise<void> {
    closing = true;
    clearInterval(heartbeat);
    subscribers.close();
    const stopped = servers.map((server) => new Promise((resolve) => server.close(resolve)));
    await Promise.race([claims.close(), sleep(CLOSE_GRACE_MS, undefined, { ref: false })]);
    client.close();
    health.closeAllConnections();
    for (const connection of connections) connection.close();
    await Promise.all(stopped);
  }

  try {
    publishPort = await listen(minionServer('publish'), options.publishPort);
    const retPort = await listen(minionServer('request'), options.retPort);
    const healthPort = options.healthPort === undefined ? undefined : await listen(health, options.healthPort);
    await claims.claim();
    if (claims.fault && (claims.fault instanceof LinkRefused || expected === undefined)) throw claims.fault;
    if (expected === undefined) remember(subscribers.count);
    return { retPort, publishPort, healthPort, link: client.link, close };
  } catch (error) {
    await close();
    throw error;
  }
}
