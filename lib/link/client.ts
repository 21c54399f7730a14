import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit, { type LimitFunction } from 'p-limit';
import type * as z from 'zod';
import { backoffMs } from './backoff.ts';
import { LinkRefused, MasterUnreachable, reasonOf } from './errors.ts';
import { HttpPool, type HttpReply, type HttpRequest, parseEndpoint } from './http.ts';
import {
  type ClaimReply,
  type ClaimRequest,
  claimReply,
  type EnrolRequest,
  enrolReply,
  LINK_HEADERS,
  LINK_ROUTES,
  linkIdOf,
  MAX_INLINE_BYTES,
  MAX_SIGN_IN_BYTES,
  refusal,
  uploadReply,
} from './protocol.ts';

/** A minion waits 60 s for an answer. */
const PATIENCE_MS = 58_000;
/** While a token is refused, every minion's request would otherwise ask again. */
const ENROL_GAP_MS = 5_000;

export interface LinkClientOptions extends EnrolRequest {
  endpoint: string;
  secret: string;
  maxRequests?: number;
  /** Capped apart from other requests, so that a storm of sign-ins cannot starve returns. */
  maxSignIns?: number;
}

/** Whether the minion that asked has stopped waiting. */
type Gone = () => boolean;
const never: Gone = () => false;

/** The link protocol's requests. They throw `LinkRefused` or `MasterUnreachable`. */
export class LinkClient {
  readonly link: string;
  readonly authorization: Record<string, string>;
  readonly #endpoint: string;
  readonly #enrolment: EnrolRequest;
  readonly #http = new HttpPool();
  readonly #requests: LimitFunction;
  readonly #signIns: LimitFunction;
  readonly #closed = new AbortController();
  #enrolling: Promise<void> | undefined;

  constructor({ endpoint, secret, token, kind, name, maxRequests = 64, maxSignIns = 16 }: LinkClientOptions) {
    this.link = linkIdOf(secret);
    this.authorization = { [LINK_HEADERS.authorization]: `Bearer ${secret}` };
    this.#endpoint = parseEndpoint(endpoint);
    this.#enrolment = { token, kind, name };
    this.#requests = pLimit(maxRequests);
    this.#signIns = pLimit(maxSignIns);
    setMaxListeners(0, this.#closed.signal);
  }

  /** Carries a clear envelope. One that nobody waits for any more is dropped, which is how a storm drains. */
  async signIn(envelope: Uint8Array, from: { publishPort: number; source: string }, gone = never): Promise<Buffer> {
    if (envelope.length > MAX_SIGN_IN_BYTES) {
      throw new LinkRefused(`a sign-in of ${envelope.length} bytes is over the limit of ${MAX_SIGN_IN_BYTES}`, 413);
    }
    const headers = { [LINK_HEADERS.publishPort]: String(from.publishPort), [LINK_HEADERS.source]: from.source };
    return this.#persist(this.#signIns, gone, gone, () => this.#call(LINK_ROUTES.auth, envelope, headers));
  }

  /** Carries a sealed envelope. It may be a job's return, so it is delivered even if its sender has gone. */
  request(envelope: Uint8Array, subscribers: number, gone = never): Promise<Buffer> {
    const headers: Record<string, string> = { [LINK_HEADERS.subscribers]: String(subscribers) };
    const inline = envelope.length <= MAX_INLINE_BYTES;
    return this.#persist(this.#requests, never, gone, async () => {
      if (!inline) headers[LINK_HEADERS.upload] ??= await this.#upload(envelope);
      return this.#call(LINK_ROUTES.minion, inline ? envelope : Buffer.alloc(0), headers);
    });
  }

  /** One attempt: the caller repeats it, with the same id and a fresh count of subscribers. */
  async claim(request: ClaimRequest): Promise<ClaimReply> {
    return parseReply(claimReply, await this.#call(LINK_ROUTES.claim, request));
  }

  close(): void {
    this.#closed.abort();
    this.#http.close();
  }

  async #persist(limit: LimitFunction, drop: Gone, gone: Gone, attempt: () => Promise<HttpReply>): Promise<Buffer> {
    const deadline = performance.now() + PATIENCE_MS;
    let failures = 0;
    for (;;) {
      const outcome = await limit(() => {
        if (drop() || performance.now() > deadline)
          throw new MasterUnreachable('the minion stopped waiting for its turn');
        return attempt().catch((error: unknown) => {
          if (error instanceof MasterUnreachable) return error;
          throw error;
        });
      });
      const failed = outcome instanceof MasterUnreachable;
      if (!failed && outcome.status !== 202) return outcome.body;
      const pauseMs = failed ? backoffMs(++failures, 100, 4_000) : retryAfterMs(outcome);
      if (performance.now() + pauseMs > deadline || (failed ? drop() : gone())) {
        throw failed ? outcome : new MasterUnreachable('the master was still preparing its answer');
      }
      await sleep(pauseMs, undefined, { signal: this.#closed.signal });
    }
  }

  async #upload(envelope: Uint8Array): Promise<string> {
    const { upload, url } = parseReply(uploadReply, await this.#call(LINK_ROUTES.upload, { bytes: envelope.length }));
    await this.#send({ method: 'PUT', url, body: envelope });
    return upload;
  }

  async #call(route: string, body: Uint8Array | object, headers?: Record<string, string>): Promise<HttpReply> {
    const reply = await this.#post(route, body, headers).catch(async (error: unknown) => {
      if (!(error instanceof LinkRefused && error.status === 401)) throw error;
      await this.#enrol();
      return this.#post(route, body, headers);
    });
    const download = reply.headers[LINK_HEADERS.download];
    return typeof download === 'string' ? this.#send({ method: 'GET', url: download }) : reply;
  }

  /** Requests that find the link unknown together share one enrolment. */
  #enrol(): Promise<void> {
    if (this.#enrolling) return this.#enrolling;
    const forget = (): void => {
      this.#enrolling = undefined;
    };
    this.#enrolling = this.#post(LINK_ROUTES.enrol, this.#enrolment).then(
      (reply) => void parseReply(enrolReply, reply),
    );
    this.#enrolling.then(forget, (error) =>
      error instanceof LinkRefused ? setTimeout(forget, ENROL_GAP_MS).unref() : forget(),
    );
    return this.#enrolling;
  }

  #post(route: string, body: Uint8Array | object, headers?: Record<string, string>): Promise<HttpReply> {
    const binary = body instanceof Uint8Array;
    return this.#send({
      method: 'POST',
      url: this.#endpoint + route,
      headers: {
        ...headers,
        ...this.authorization,
        'content-type': binary ? 'application/octet-stream' : 'application/json',
      },
      body: binary ? body : Buffer.from(JSON.stringify(body)),
    });
  }

  async #send(request: HttpRequest): Promise<HttpReply> {
    this.#closed.signal.throwIfAborted();
    // Errors name only the origin: the rest of a presigned URL is a credential.
    const origin = (): string => new URL(request.url).origin;
    const reply = await this.#http.send(request).catch((cause: unknown) => {
      throw new MasterUnreachable(`cannot reach ${origin()}: ${reasonOf(cause)}`, { cause });
    });
    const { status } = reply;
    if (status >= 200 && status < 300) return reply;
    const answered = `${origin()} answered ${status}`;
    if (status === 408 || status === 429 || status >= 500) throw new MasterUnreachable(answered);
    throw new LinkRefused(refusal.safeParse(jsonOf(reply)).data?.error ?? answered, status);
  }
}

function retryAfterMs({ headers }: HttpReply): number {
  const seconds = Number(headers['retry-after']);
  return Number.isNaN(seconds) ? 1000 : Math.max(50, 1000 * seconds);
}

function jsonOf({ body }: HttpReply): unknown {
  try {
    return JSON.parse(body.toString());
  } catch {
    return undefined;
  }
}

export function parseReply<T>(schema: z.ZodType<T>, reply: HttpReply): T {
  const parsed = schema.safeParse(jsonOf(reply));
  if (!parsed.success) throw new MasterUnreachable('the endpoint does not answer as a Saltern master does');
  return parsed.data;
}
