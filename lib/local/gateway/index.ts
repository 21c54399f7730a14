/** Both APIs on one loopback port. */
import { randomInt } from 'node:crypto';
import { createServer, type Server } from 'node:http';
import type { SignatureCheck } from '../aws/signature.ts';
import { LOOPBACK, listen, serving } from '../http.ts';
import type { Invoke } from '../lambda.ts';
import { type LocalOperator, MAX_HEADER_BYTES, serveHttpApi } from './http-api.ts';
import { STAGE, WebSocketApi } from './websocket-api.ts';

export interface GatewayOptions {
  /** This port or none. */
  readonly port?: number | undefined;
  /** The port of the last run, which links still call. Another is taken if it is not free. */
  readonly lastPort?: number | undefined;
  readonly operator: LocalOperator;
  readonly isSigned: SignatureCheck;
  readonly invoke: Invoke;
}

export interface Gateway {
  readonly endpoint: string;
  readonly doorbell: string;
  close(): void;
}

export async function startGateway({ port, lastPort, operator, isSigned, invoke }: GatewayOptions): Promise<Gateway> {
  const webSockets = new WebSocketApi('link', invoke, isSigned);
  const server = createServer(
    { maxHeaderSize: MAX_HEADER_BYTES, keepAliveTimeout: 310_000 },
    serving((request) =>
      request.url?.startsWith(`/${STAGE}/`) ? webSockets.manage(request) : serveHttpApi(request, operator, invoke),
    ),
  );
  server.on('upgrade', (request, stream, head) => void webSockets.upgrade(request, stream, head));

  const address = `${LOOPBACK}:${await (port === undefined ? listenSomewhere(server, lastPort) : listen(server, port))}`;
  return {
    endpoint: `http://${address}`,
    doorbell: `ws://${address}/${STAGE}`,
    close() {
      server.close().closeAllConnections();
      webSockets.close();
    },
  };
}

/** Below the range of outgoing connections, one of which could hold the port at the next start. */
function listenSomewhere(server: Server, port = randomInt(20_000, 32_000)): Promise<number> {
  return listen(server, port).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'EADDRINUSE') throw error;
    return listenSomewhere(server);
  });
}
