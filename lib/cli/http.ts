import type { IncomingHttpHeaders } from 'node:http';

export type Headers = Record<string, string>;

export interface Reply {
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  readonly body: Buffer;
}

/** Longer than API Gateway waits for a function. */
const SILENCE_MS = 40_000;

/** One request. Loading `fetch` would take longer than a whole job on a near minion. */
export async function send(method: string, url: URL, headers: Headers = {}, body?: Uint8Array): Promise<Reply> {
  const { request } = url.protocol === 'https:' ? await import('node:https') : await import('node:http');
  return new Promise((resolve, reject) => {
    const outgoing = request(url, { method, headers, timeout: SILENCE_MS }, (incoming) => {
      const { statusCode: status = 0, headers } = incoming;
      const chunks: Buffer[] = [];
      incoming.on('data', (chunk) => chunks.push(chunk)).on('error', reject);
      incoming.on('end', () => resolve({ status, headers, body: Buffer.concat(chunks) }));
    });
    outgoing.on('timeout', () => outgoing.destroy(new Error(`no answer in ${SILENCE_MS / 1000} seconds`)));
    outgoing.on('error', reject).end(body);
  });
}
