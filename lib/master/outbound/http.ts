/** One HTTP exchange. `fetch` takes no private CA, joins repeated headers, and follows redirects with tokens attached. */
import { request as plainRequest } from 'node:http';
import { request as secureRequest } from 'node:https';
import { text } from 'node:stream/consumers';
import { SECOND } from '../time.ts';
import type { Trust } from './settings.ts';

export interface HttpCall {
  readonly method: 'GET' | 'PUT' | 'POST';
  readonly base: string;
  /** As it reads, not yet encoded. */
  readonly path: string;
  readonly query?: Readonly<Record<string, string | undefined>>;
  readonly headers?: Readonly<Record<string, string | string[] | undefined>>;
  readonly json?: unknown;
  readonly trust: Trust;
  readonly timeoutMs?: number;
}

export interface HttpAnswer {
  readonly status: number;
  readonly headers: NodeJS.Dict<string[]>;
  readonly body: string;
}

/** No answer came. `code` is Node's, such as `ECONNREFUSED`. */
export class NoAnswer extends Error {
  override readonly name = 'NoAnswer';

  constructor(
    message: string,
    readonly code: string,
  ) {
    super(message);
  }
}

const TIMEOUT_MS = 5 * SECOND;

/** Whether a server, or a proxy before it, would read this path as it is written. */
export function isPlainPath(path: string): boolean {
  return path.split('/').every((segment) => !/^\.{0,2}$|[\p{Cc}\p{Cs}]/u.test(segment));
}

export async function send(call: HttpCall): Promise<HttpAnswer> {
  if (!isPlainPath(call.path)) throw new Error(`${JSON.stringify(call.path)} is not a plain path`);
  const url = new URL(`${call.base.replace(/\/+$/, '')}/v1/${call.path.split('/').map(encodeURIComponent).join('/')}`);
  for (const [name, value] of Object.entries(call.query ?? {})) {
    if (value !== undefined) url.searchParams.set(name, value);
  }
  const timeoutMs = call.timeoutMs ?? TIMEOUT_MS;
  const signal = AbortSignal.timeout(timeoutMs);
  const options = {
    method: call.method,
    headers: Object.fromEntries(Object.entries(call.headers ?? {}).filter(([, value]) => value?.length)),
    signal,
    ...(typeof call.trust === 'object' ? { ca: call.trust.ca } : { rejectUnauthorized: call.trust }),
  };
  try {
    return await new Promise((resolve, reject) => {
      (url.protocol === 'https:' ? secureRequest : plainRequest)(url, options, (response) => {
        const { statusCode: status = 0, headersDistinct: headers } = response;
        text(response).then((body) => resolve({ status, headers, body }), reject);
      })
        .on('error', reject)
        .end(call.json === undefined ? undefined : JSON.stringify(call.json));
    });
  } catch (error) {
    if (signal.aborted) throw new NoAnswer(`${url.origin} did not answer in ${timeoutMs / SECOND}s`, 'ETIMEDOUT');
    const { code = 'unknown', message } = error as NodeJS.ErrnoException;
    throw new NoAnswer(`cannot reach ${url.origin}: ${message || code}`, code);
  }
}

/** `undefined` for what is not JSON, such as a load balancer's error page. */
export function jsonOf(answer: Pick<HttpAnswer, 'body'>): unknown {
  try {
    return JSON.parse(answer.body);
  } catch {
    return undefined;
  }
}

/** `Retry-After` is a number of seconds or a date. */
export function retryAfterMs({ headers }: Pick<HttpAnswer, 'headers'>, now: number): number | undefined {
  const [text = ''] = headers['retry-after'] ?? [];
  const ms = /^\d+$/.test(text) ? Number(text) * SECOND : Date.parse(text) - now;
  return ms > 0 ? ms : undefined;
}
