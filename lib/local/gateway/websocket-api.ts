/** API Gateway's WebSocket API, with its management API and its limits. */
import { randomBytes, randomUUID } from 'node:crypto';
import { type IncomingMessage, STATUS_CODES } from 'node:http';
import type { Duplex } from 'node:stream';
import { type WebSocket, WebSocketServer } from 'ws';
import type { FunctionName } from '../../manifest.ts';
import type { SignatureCheck } from '../aws/signature.ts';
import { awsError, type Reply, readBody, splitUrl } from '../http.ts';
import type { Invoke } from '../lambda.ts';

export const STAGE = 'doorbell';

const MAX_FRAME_BYTES = 32 * 1024;
const MAX_MESSAGE_BYTES = 128 * 1024;
const IDLE_MS = 10 * 60_000;
const LIFETIME_MS = 120 * 60_000;

const ROUTE_KEYS = { CONNECT: '$connect', MESSAGE: '$default', DISCONNECT: '$disconnect' } as const;

type Result = { statusCode?: number; body?: string } | undefined;
type Call = (eventType: keyof typeof ROUTE_KEYS, fields?: object) => Promise<Result>;

export class WebSocketApi {
  readonly #server = new WebSocketServer({ noServer: true, maxPayload: MAX_FRAME_BYTES });
  readonly #connections = new Map<string, { socket: WebSocket; idle: NodeJS.Timeout }>();
  readonly #invoke: (event: object) => Promise<unknown>;
  readonly #isSigned: SignatureCheck;

  constructor(name: FunctionName, invoke: Invoke, isSigned: SignatureCheck) {
    this.#invoke = (event) => invoke(name, event);
    this.#isSigned = isSigned;
  }

  async upgrade(request: IncomingMessage, stream: Duplex, head: Buffer): Promise<void> {
    stream.on('error', () => stream.destroy());
    const connectionId = randomBytes(11).toString('base64url').concat('=');
    const call = this.#caller(request, connectionId);
    const known = splitUrl(request).path.replace(/\/$/, '') === `/${STAGE}`;
    const status = known ? ((await call('CONNECT', headersOf(request)))?.statusCode ?? 200) : 403;
    if (status >= 300) {
      stream.end(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nconnection: close\r\ncontent-length: 0\r\n\r\n`);
      return;
    }
    this.#server.handleUpgrade(request, stream, head, (socket) => this.#keep(socket, connectionId, call));
  }

  /** `POST` and `DELETE` of `/<stage>/@connections/<id>`. */
  async manage(request: IncomingMessage): Promise<Reply> {
    const body = await readBody(request, MAX_MESSAGE_BYTES);
    if (!body) return awsError(413, 'PayloadTooLargeException', `A message is at most ${MAX_MESSAGE_BYTES} bytes`);
    if (!this.#isSigned(request, body)) return awsError(403, 'ForbiddenException', 'Forbidden');
    const connection = this.#connections.get(decodeURIComponent(splitUrl(request).path.split('/')[3] ?? ''));
    if (!connection) return awsError(410, 'GoneException', 'The connection is gone');
    if (request.method === 'DELETE') {
      connection.socket.close(1000);
      return { status: 204 };
    }
    connection.idle.refresh();
    connection.socket.send(body, { binary: false });
    return { status: 200 };
  }

  close(): void {
    for (const socket of this.#server.clients) socket.terminate();
  }

  #keep(socket: WebSocket, connectionId: string, call: Call): void {
    const goAway = (): void => socket.close(1001, 'Going away');
    const idle = setTimeout(goAway, IDLE_MS);
    const lifetime = setTimeout(goAway, LIFETIME_MS);
    this.#connections.set(connectionId, { socket, idle });

    // ws closes the socket itself, with the code that API Gateway would give.
    socket.on('error', () => {});
    socket.on('ping', () => idle.refresh());
    socket.on('message', async (data, isBinary) => {
      if (isBinary) return socket.close(1003, 'Binary is not supported');
      idle.refresh();
      const result = await call('MESSAGE', { body: data.toString() });
      if (result?.body) socket.send(result.body);
    });
    socket.on('close', () => {
      clearTimeout(idle);
      clearTimeout(lifetime);
      this.#connections.delete(connectionId);
      void call('DISCONNECT');
    });
  }

  #caller(request: IncomingMessage, connectionId: string): Call {
    const connection = {
      connectionId,
      connectedAt: Date.now(),
      stage: STAGE,
      apiId: 'local',
      domainName: request.headers.host,
      identity: { sourceIp: request.socket.remoteAddress },
      messageDirection: 'IN',
    };
    return async (eventType, fields) => {
      const routeKey = ROUTE_KEYS[eventType];
      const requestId = randomUUID();
      const requestContext = { ...connection, eventType, routeKey, requestId, requestTimeEpoch: Date.now() };
      try {
        return (await this.#invoke({ ...fields, requestContext, isBase64Encoded: false })) as Result;
      } catch (error) {
        console.error(`${routeKey} failed:`, error);
        return { statusCode: 502, body: JSON.stringify({ message: 'Internal server error', connectionId, requestId }) };
      }
    };
  }
}

/** Unlike the HTTP API, this one keeps the case in which the client spelt each name. */
function headersOf({ rawHeaders }: IncomingMessage): object {
  const pairs = rawHeaders.flatMap((name, index) => (index % 2 ? [] : [[name, rawHeaders[index + 1]] as const]));
  return {
    headers: Object.fromEntries(pairs),
    multiValueHeaders: Object.fromEntries(pairs.map(([name, value]) => [name, [value]])),
  };
}
