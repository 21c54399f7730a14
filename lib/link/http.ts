import http from 'node:http';
import https from 'node:https';
import { rootCertificates } from 'node:tls';
import { HttpsProxyAgent } from 'https-proxy-agent';
import { getProxyForUrl } from 'proxy-from-env';
import { LinkSetupError } from './errors.ts';

/** API Gateway gives up on a function after 30 s, so a longer silence means a dead connection. */
const SILENCE_MS = 35_000;
const MAX_REPLY_BYTES = 128 * 2 ** 20;

export interface HttpRequest {
  method: 'GET' | 'POST' | 'PUT';
  url: string;
  headers?: Record<string, string>;
  body?: Uint8Array;
}

export interface HttpReply {
  status: number;
  headers: http.IncomingHttpHeaders;
  body: Buffer;
}

export function isLoopback({ hostname }: URL): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);
}

/** Checks a master's URL, and gives it without a final slash. */
export function parseEndpoint(text: string): string {
  const url = URL.canParse(text.trim()) ? new URL(text.trim()) : undefined;
  if (!url || !['http:', 'https:'].includes(url.protocol)) {
    throw new LinkSetupError(`the endpoint must be an https:// URL, not "${text}"`);
  }
  if (url.protocol === 'http:' && !isLoopback(url)) {
    throw new LinkSetupError(`${url.origin} would carry credentials in clear; use https://`);
  }
  return url.origin + url.pathname.replace(/\/+$/, '');
}

/** The proxy that `HTTPS_PROXY` and `NO_PROXY` choose for an https: or wss: URL. */
export function proxyAgentFor(url: string, instead?: string): http.Agent | undefined {
  const proxy = /^(https|wss):/.test(url) && (instead ?? getProxyForUrl(url.replace(/^wss:/, 'https:')));
  return proxy ? new HttpsProxyAgent(proxy, { keepAlive: true }) : undefined;
}

/** Kept-alive HTTP. `fetch` takes several times the CPU for a request, which a relay cannot spare. */
export class HttpPool {
  readonly #agents = new Map<string, http.Agent>();
  readonly #ca: string[] | undefined;
  readonly #proxy: string | undefined;

  constructor({ ca, proxy }: { ca?: string; proxy?: string } = {}) {
    this.#ca = ca ? [...rootCertificates, ca] : undefined;
    this.#proxy = proxy;
  }

  send({ method, url, headers, body }: HttpRequest): Promise<HttpReply> {
    return new Promise((resolve, reject) => {
      const target = new URL(url);
      const request = (target.protocol === 'https:' ? https : http).request(target, {
        method,
        headers: body ? { ...headers, 'content-length': body.length } : headers,
        agent: this.#agentFor(target),
        ca: this.#ca,
        timeout: SILENCE_MS,
      });
      request.on('error', reject);
      request.on('timeout', () => request.destroy(new Error(`no answer in ${SILENCE_MS / 1000} s`)));
      request.on('response', (response) => {
        const chunks: Buffer[] = [];
        let size = 0;
        response.on('error', reject);
        response.on('data', (chunk: Buffer) => {
          size += chunk.length;
          if (size > MAX_REPLY_BYTES) request.destroy(new Error('the answer is too large'));
          else chunks.push(chunk);
        });
        response.on('end', () =>
          resolve({ status: response.statusCode ?? 0, headers: response.headers, body: Buffer.concat(chunks) }),
        );
      });
      request.end(body);
    });
  }

  close(): void {
    for (const agent of this.#agents.values()) agent.destroy();
  }

  #agentFor({ origin, protocol }: URL): http.Agent {
    let agent = this.#agents.get(origin);
    if (!agent) {
      const Agent = protocol === 'https:' ? https.Agent : http.Agent;
      agent = proxyAgentFor(origin, this.#proxy) ?? new Agent({ keepAlive: true, timeout: SILENCE_MS });
      this.#agents.set(origin, agent);
    }
    return agent;
  }
}
