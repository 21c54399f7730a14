/** HTTP for the pillar. Messages name only the server, as the rest of an address may hold a secret. */
import { TemplateFault } from '../../salt/jinja/index.ts';
import type { HttpRequest, HttpResponse } from '../../salt/render/index.ts';
import { fnmatch } from '../../salt/targeting/index.ts';
import type { Clock } from '../master.ts';
import { retryAfterMs } from '../outbound/http.ts';
import { SECOND } from '../time.ts';
import { SourceFailed, SourceUnavailable } from './errors.ts';

const TIMEOUT_MS = 5 * SECOND;
const MAX_BODY_BYTES = 8 * 1024 * 1024;

/** For `http.query` and `cp.get_url`, whose address a minion's grains may have shaped. */
export async function sendAllowed(clock: Clock, request: HttpRequest, hosts: readonly string[]): Promise<HttpResponse> {
  const url = URL.canParse(request.url) ? new URL(request.url) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) {
    throw new TemplateFault('the address must start with http:// or https://, and hold no login');
  }
  if (!hosts.some((pattern) => url.host === pattern || fnmatch(url.host, pattern))) {
    throw new TemplateFault(`the host ${url.host} is not in saltern.http_hosts of the master config`);
  }
  return send(clock, request);
}

/** Gives a success or a 4xx. An answer that says "later" is an outage, and is never handed to a template as data. */
export async function send(clock: Clock, { url, method, headers, body }: HttpRequest): Promise<HttpResponse> {
  const { origin } = new URL(url);
  let request: Request;
  try {
    // A redirect could lead to a host that is not allowed.
    request = new Request(url, { method, headers, body, redirect: 'manual' });
  } catch {
    throw new SourceFailed(`the method, a header or the body of a request to ${origin} is not valid HTTP`);
  }
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  let response: Response;
  let content: Buffer;
  try {
    response = await fetch(request, { signal });
    content = await bodyOf(response, origin);
  } catch (error) {
    if (error instanceof SourceFailed) throw error;
    if (signal.aborted) throw new SourceUnavailable(`${origin} did not answer in ${TIMEOUT_MS / SECOND}s`);
    const { code = 'the connection failed' } = Object((error as Error).cause);
    throw new SourceUnavailable(`cannot reach ${origin}: ${code}`);
  }

  const { status } = response;
  if (status >= 500 || status === 429 || status === 408) {
    const asked = { headers: { 'retry-after': [response.headers.get('retry-after') ?? ''] } };
    throw new SourceUnavailable(`${origin} answered ${status}`, { retryAfterMs: retryAfterMs(asked, clock.now()) });
  }
  if (status >= 300 && status < 400) throw new SourceFailed(`${origin} answered ${status}; redirects are not followed`);
  return { status, headers: Object.fromEntries(response.headers), body: content };
}

async function bodyOf(response: Response, origin: string): Promise<Buffer> {
  const parts: Uint8Array[] = [];
  let size = 0;
  for await (const part of response.body ?? []) {
    size += part.length;
    if (size > MAX_BODY_BYTES) throw new SourceFailed(`${origin} answered with more than ${MAX_BODY_BYTES} bytes`);
    parts.push(part);
  }
  return Buffer.concat(parts);
}
