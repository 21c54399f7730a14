/**
 * A load balancer before one real Vault, which sends some requests to a simulated standby that is behind. It never
 * alters Vault's data. The modes are Vault Enterprise's generations:
 * - A: no index headers, so a standby denies a token that it has not heard of;
 * - B: writes return `X-Vault-Index`, and a standby that is behind one answers 412;
 * - C: as B, and a token holds its own index.
 */
import { once } from 'node:events';
import { createServer, type IncomingMessage, request } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { afterAll } from 'vitest';
import type { TestVault } from './vault.ts';

export const MODES = ['A', 'B', 'C'] as const;
type Mode = (typeof MODES)[number];
export const NO_LEASE =
  'error performing token check: no lease entry found for token that ought to have one, possible eventual consistency issue';

export type Reply = { status: number; body: string; headers?: Record<string, string> };
export type Seen = {
  method: string;
  path: string;
  token?: string;
  index: string[];
  namespace?: string;
  status?: number;
};
/** Answers in Vault's place, or with `drop` lets Vault act and loses its reply. */
export type Fault = (request: Seen) => Reply | 'drop' | undefined;

export function refusal(status: number, text?: string, headers?: Record<string, string>): Reply {
  return { status, body: JSON.stringify({ errors: text ? [text] : [] }), headers };
}

const servers = new Set<ReturnType<typeof createServer>>();
afterAll(() => {
  for (const server of servers) server.close().closeAllConnections();
});

export class LaggingProxy {
  url = '';
  mode: Mode = 'B';
  /** Other modes for the tokens of single minions, so that several can wait out one lag. */
  modeByMinion: Record<string, Mode> = {};
  /** The share of requests that the standby gets, chosen by a seeded generator. */
  share = 0;
  /** The standby has each new token's entry and lacks its lease, instead of lacking both. */
  halfApplied = false;
  allowForwarding = false;
  fault?: Fault;
  seen: Seen[] = [];
  /** How many requests the standby refused or answered with old data. */
  lagged = 0;
  mostAtOnce = 0;

  #head = 0;
  #applied = 0;
  #atOnce = 0;
  #seed = 7;
  readonly #tokens = new Map<string, { written: number; mode: Mode }>();
  /** For each KV path, what a read gave just before each write. */
  readonly #history = new Map<string, { written: number; before: Reply }[]>();

  constructor(readonly vault: TestVault) {}

  static async start(vault: TestVault) {
    const proxy = new LaggingProxy(vault);
    const server = createServer(async (incoming, outgoing) => {
      proxy.mostAtOnce = Math.max(proxy.mostAtOnce, ++proxy.#atOnce);
      const reply = await proxy.#answer(incoming).catch(() => ({ status: 502, body: '<h1>Bad Gateway</h1>' }));
      proxy.#atOnce--;
      if (reply === 'drop') outgoing.destroy();
      else outgoing.writeHead(reply.status, { 'content-type': 'application/json', ...reply.headers }).end(reply.body);
    });
    servers.add(server);
    await once(server.listen(0, '127.0.0.1'), 'listening');
    proxy.url = `http://127.0.0.1:${server.address().port}`;
    return proxy;
  }

  /** The standby applies all writes so far, and no later ones until it is told to again. */
  catchUp() {
    this.#applied = this.#head;
  }

  /** Forgets faults and counts, and starts with a standby that is up to date. */
  reset(settings: Partial<Pick<LaggingProxy, 'mode' | 'share' | 'halfApplied' | 'allowForwarding' | 'fault'>> = {}) {
    const calm = { mode: 'B', share: 0, halfApplied: false, allowForwarding: false, fault: undefined };
    Object.assign(this, calm, { seen: [], lagged: 0, mostAtOnce: 0 }, settings);
    this.catchUp();
  }

  /** The requests so far whose path has this in it, and that Vault carried out. */
  served(part: string) {
    return this.seen.filter(({ path, status }) => path.includes(part) && status === 200);
  }

  async #answer(incoming: IncomingMessage): Promise<Reply | 'drop'> {
    const { method, url: path, headers, headersDistinct } = incoming;
    const [token, namespace] = [headers['x-vault-token'], headers['x-vault-namespace']];
    const seen: Seen = { method, path, token, namespace, index: headersDistinct['x-vault-index'] ?? [] };
    this.seen.push(seen);
    const body = await buffer(incoming);
    const fault = this.fault?.(seen);
    const reply = (fault !== 'drop' && fault) || (await this.#route(seen, headers, body));
    seen.status = reply.status;
    return fault === 'drop' ? fault : reply;
  }

  async #route(seen: Seen, headers, body: Buffer): Promise<Reply> {
    const forwards = this.mode !== 'A' && headers['x-vault-forward'] !== undefined;
    if (forwards && !this.allowForwarding) {
      return refusal(400, 'forwarding via header X-Vault-Forward disabled in configuration');
    }
    const isStandby = this.#random() < this.share && !forwards;
    const refused = isStandby && this.#refusal(seen);
    if (refused) {
      this.lagged++;
      return refused;
    }
    if (seen.method !== 'GET' || seen.path.includes('/creds/')) return this.#write(seen, headers, body);
    const reply = await this.#send(seen, headers, body);
    const stale = isStandby && this.#history.get(seen.path)?.find(({ written }) => written > this.#applied);
    if (!stale || reply.status === 403) return reply;
    this.lagged++;
    return stale.before;
  }

  #refusal({ token = '', index }: Seen) {
    const behind = refusal(412, 'required index state not present');
    const wanted = index.map((line) => Number(Buffer.from(line, 'base64').toString().split(':')[2]));
    const { written = 0, mode = this.mode } = this.#tokens.get(token) ?? {};
    if (mode !== 'A' && Math.max(0, ...wanted) > this.#applied) return behind;
    if (written <= this.#applied) return undefined;
    if (mode === 'C') return behind;
    return this.halfApplied ? refusal(500, NO_LEASE) : refusal(403, 'permission denied');
  }

  async #write(seen: Seen, headers, body: Buffer) {
    const isKv = /^\/v1\/(secret|kv1)\//.test(seen.path);
    const before = isKv && (await this.#send({ ...seen, method: 'GET' }, { 'x-vault-token': this.vault.rootToken }));
    const reply = await this.#send(seen, headers, body);
    if (reply.status >= 300) return reply;
    const written = ++this.#head;
    if (before) this.#history.set(seen.path, [...(this.#history.get(seen.path) ?? []), { written, before }]);
    const { auth, wrap_info } = JSON.parse(reply.body || '{}');
    const token = auth?.client_token ?? wrap_info?.token;
    const mode = this.modeByMinion[auth?.metadata?.['saltstack-minion']] ?? this.mode;
    if (token && token !== seen.token && !this.#tokens.has(token)) this.#tokens.set(token, { written, mode });
    if (mode === 'A') return reply;
    const index = Buffer.from(`v1:test-cluster:${written}:0:00`).toString('base64');
    return { ...reply, headers: { ...reply.headers, 'x-vault-index': index } };
  }

  async #send({ method, path }: Seen, given, body?: Buffer): Promise<Reply> {
    const own = /^(x-vault-(index|forward|inconsistent|namespace)|host|connection|transfer-encoding|accept-encoding)$/;
    const headers = Object.fromEntries(Object.entries(given).filter(([name]) => !own.test(name)));
    const [response] = await once(request(this.vault.url, { method, path, headers }).end(body), 'response');
    return { status: response.statusCode, body: (await buffer(response)).toString() };
  }

  #random() {
    this.#seed = (this.#seed * 48_271) % 2_147_483_647;
    return this.#seed / 2_147_483_647;
  }
}
