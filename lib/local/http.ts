import type { IncomingMessage, Server, ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';

export const LOOPBACK = '127.0.0.1';

/** Resolves to the port. */
export function listen(server: Server, port: number): Promise<number> {
  return new Promise((resolve, reject) => {
    server.once('error', reject);
    server.listen({ port, host: LOOPBACK, backlog: 4096 }, () => {
      server.off('error', reject);
      resolve((server.address() as AddressInfo).port);
    });
  });
}

/** The whole body, or nothing if it is over the limit. */
export function readBody(request: IncomingMessage, limit: number): Promise<Buffer | undefined> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    request.on('data', (chunk: Buffer) => {
      size += chunk.length;
      if (size <= limit) chunks.push(chunk);
    });
    request.on('end', () => resolve(size <= limit ? Buffer.concat(chunks, size) : undefined));
    request.on('error', reject);
  });
}

export interface Reply {
  readonly status: number;
  readonly headers?: Record<string, string | number>;
  readonly body?: string | Buffer;
}

export function jsonReply(status: number, body: unknown, headers: Reply['headers'] = {}): Reply {
  return { status, headers: { 'content-type': 'application/json', ...headers }, body: JSON.stringify(body) };
}

/** An error as AWS's JSON protocols send it. */
export function awsError(status: number, type: string, message: string): Reply {
  return jsonReply(status, { __type: type, message }, { 'x-amzn-errortype': type });
}

export function send(response: ServerResponse, { status, headers, body = '' }: Reply): void {
  response.writeHead(status, { 'content-length': Buffer.byteLength(body), ...headers }).end(body);
}

export function splitUrl(request: IncomingMessage): { path: string; query: string } {
  const url = request.url ?? '/';
  const mark = url.indexOf('?');
  return mark < 0 ? { path: url, query: '' } : { path: url.slice(0, mark), query: url.slice(mark + 1) };
}

/** A listener whose fault is logged and answered with 500, and does not end the process. */
export function serving(
  serve: (request: IncomingMessage, response: ServerResponse) => Promise<Reply | undefined>,
): (request: IncomingMessage, response: ServerResponse) => void {
  return (request, response) => {
    serve(request, response)
      .then((reply) => reply && send(response, reply))
      .catch((error: unknown) => {
        if (request.readableAborted) return;
        console.error(`${request.method} ${splitUrl(request).path} failed:`, error);
        if (!response.headersSent) send(response, jsonReply(500, { message: 'Internal Server Error' }));
      });
  };
}
