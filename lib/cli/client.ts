import { setTimeout as sleep } from 'node:timers/promises';
import { backoffMs } from '../link/backoff.ts';
import { HttpPool, type HttpReply, type HttpRequest } from '../link/http.ts';
import type { InputOf, OutputOf } from '../master/operator/action.ts';
import type { Api } from '../master/operator/actions.ts';
import { DOWNLOAD_KEY_HEADER, unsealDownload } from '../master/operator/download.ts';
import type { Loose } from '../salt/value.ts';
import { pack, unpackPlain } from '../salt/wire/msgpack.ts';
import { type Connection, findMaster } from './connection.ts';
import { messageOf, NoMasterError, RefusedError } from './errors.ts';
import type { ConnectionOptions } from './options.ts';

const MSGPACK = 'application/msgpack';
const ATTEMPTS = 6;
const FIRST_PAUSE_MS = 150;
const LONGEST_PAUSE_MS = 2000;

/** zod's type for bytes leaves out `Buffer`. */
type AnyBytes<T> = T extends Uint8Array ? Uint8Array : T extends object ? { [K in keyof T]: AnyBytes<T[K]> } : T;

export type Input<Path extends keyof Api> = AnyBytes<InputOf<Api[Path]>>;
export type Output<Path extends keyof Api> = OutputOf<Api[Path]>;

export interface CallOptions {
  /** Running it twice does no harm, so it is sent again after a 5xx or a lost reply. Every `read/` action is. */
  readonly repeatable?: boolean;
}

/** The operator API. Its actions are imported as types only, so a command loads none of the master. */
export class Client {
  readonly #http = new HttpPool();

  constructor(private readonly connection: Connection) {}

  get endpoint(): string {
    return this.connection.endpoint;
  }

  async call<Path extends keyof Api>(path: Path, input: Input<Path>, options: CallOptions = {}): Promise<Output<Path>> {
    const url = new URL(`${this.endpoint}/v1/operator/${path}`);
    const body = pack(input as Loose);
    const headers = await this.connection.authorize(url, { 'content-type': MSGPACK }, body);
    const reads = path.startsWith('read/');
    const doubt = reads ? undefined : 'The call may have taken effect: look before you repeat it.';
    const reply = await this.#send(
      { method: 'POST', url: url.href, headers, body },
      options.repeatable ?? reads,
      doubt,
    );
    if (reply.status >= 300) throw this.#refusal(path, reply, reply.status >= 500 ? doubt : undefined);

    const download = reply.headers['x-saltern-download'];
    if (typeof download === 'string') {
      const key = String(reply.headers[DOWNLOAD_KEY_HEADER]);
      return unpackPlain(unsealDownload(await this.#download(download), key)) as Output<Path>;
    }
    if (!reply.headers['content-type']?.startsWith(MSGPACK)) throw this.#stranger(reply);
    return unpackPlain(reply.body) as Output<Path>;
  }

  async #download(url: string): Promise<Buffer> {
    const reply = await this.#send({ method: 'GET', url }, true);
    if (reply.status >= 300) throw new NoMasterError(`the bucket answered ${reply.status}`);
    return reply.body;
  }

  /** A throttled request never ran, so it is always safe to send again. `doubt` is the hint if one may have run. */
  async #send(request: HttpRequest, repeatable: boolean, doubt?: string): Promise<HttpReply> {
    for (let attempt = 1; ; attempt++) {
      const last = attempt === ATTEMPTS;
      try {
        const reply = await this.#http.send(request);
        if (last || !(reply.status === 429 || (repeatable && reply.status >= 500))) return reply;
      } catch (error) {
        const { code } = error as NodeJS.ErrnoException;
        const dropped = code === 'ECONNRESET' || code === 'EPIPE';
        // An error with no code is the time limit.
        const mayHaveRun = dropped || !code || attempt > 1;
        if (last || !repeatable || !dropped) throw this.#unreachable(request, error, mayHaveRun ? doubt : undefined);
      }
      await sleep(backoffMs(attempt, FIRST_PAUSE_MS, LONGEST_PAUSE_MS));
    }
  }

  #unreachable({ url }: HttpRequest, error: unknown, hint: string | undefined): NoMasterError {
    const { state } = this.connection;
    const check = state ? `Is \`saltern local\` running on ${state}?` : 'Check the endpoint and your network.';
    return new NoMasterError(`no answer from ${new URL(url).origin}: ${messageOf(error)}`, hint ?? check);
  }

  #stranger({ status }: HttpReply): NoMasterError {
    return new NoMasterError(`${this.endpoint} answered ${status}, but not as a Saltern master`, 'Check the endpoint.');
  }

  #refusal(path: string, reply: HttpReply, hint: string | undefined): Error {
    const { status } = reply;
    const { error, message } = parseError(reply.body);
    if (typeof error === 'string') return new RefusedError(status, error, hint);
    // The rest come from API Gateway itself.
    const text = `API Gateway answered ${status}${typeof message === 'string' ? `: ${message}` : ''}`;
    if (status === 403) {
      const scope = path.split('/')[0];
      return new RefusedError(status, text, `You need current AWS credentials, and Saltern's policy for "${scope}".`);
    }
    if (status === 429 || status >= 500) return new RefusedError(status, text, hint ?? 'Try `saltern status`.');
    return this.#stranger(reply);
  }
}

function parseError(body: Buffer): { error?: unknown; message?: unknown } {
  try {
    return JSON.parse(body.toString()) ?? {};
  } catch {
    return {};
  }
}

export async function connect(options: ConnectionOptions): Promise<Client> {
  return new Client(await findMaster(options));
}
