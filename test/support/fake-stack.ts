/** The real handlers on AWS in memory, with links and minions that act when the test lets time pass. */
import { serve as serveAuth } from '../../functions/auth.ts';
import { serve as serveLink } from '../../functions/link.ts';
import { serve as serveMinion } from '../../functions/minion.ts';
import { serve as serveOperator } from '../../functions/operator.ts';
import { LINK_HEADERS, linkIdOf } from '../../lib/link/protocol.ts';
import { httpHandler } from '../../lib/master/http/handlers.ts';
import { rotateDueKeys } from '../../lib/master/keys/rotation.ts';
import { tickReaper } from '../../lib/master/reaping/reaper.ts';
import { queueHandler } from '../../lib/master/work/queue-handler.ts';
import { REACTOR_TASKS } from '../../lib/master/work/reactor-tasks.ts';
import { RETRIES_TASKS } from '../../lib/master/work/retries-tasks.ts';
import { sweep } from '../../lib/master/work/sweep.ts';
import { type Dict, toPlain } from '../../lib/salt/value.ts';
import { pack, unpack, unpackPlain } from '../../lib/salt/wire/msgpack.ts';
import { pushFiles } from './estate.ts';
import { FakeAws, type Message } from './fake-master.ts';
import type { Files } from './processes.ts';
import { NotAccepted, SimulatedMinion } from './simulated-minion.ts';

export class HttpError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

const SERVE = { auth: serveAuth, link: serveLink, minion: serveMinion, operator: serveOperator };

export async function fakeStack(files: Files | string = {}, seed?: number) {
  const stack = new FakeStack(new FakeAws(seed));
  await stack.push(files);
  return stack;
}

export class FakeStack {
  readonly links: FakeLink[] = [];
  /** While it is down, no message is taken and no schedule runs, and links get 503. */
  down = false;
  nextTickAt: number;
  readonly environments = new Map();

  constructor(readonly aws: FakeAws) {
    this.nextTickAt = aws.now;
  }

  /** Each function has its own environment. */
  master(name = 'operator') {
    if (!this.environments.has(name)) this.environments.set(name, this.aws.master());
    return this.environments.get(name);
  }

  /** Text stands for the master config. */
  push(files: Files | string) {
    return pushFiles(this.master(), typeof files === 'string' ? { master: files } : files);
  }

  async http(name: keyof typeof SERVE, event: object) {
    if (this.down) throw new HttpError(503, 'the master is down');
    const reply = await httpHandler(async () => this.master(name), SERVE[name])(event as never, {} as never);
    const body = Buffer.from(reply.body ?? '', reply.isBase64Encoded ? 'base64' : 'utf8');
    if (reply.statusCode < 300)
      return { ...reply, body: this.aws.bucket.objects.get(String(reply.headers?.[LINK_HEADERS.download])) ?? body };
    const details = reply.statusCode === 500 ? `\n${(this.aws.logs.at(-1) as { error?: string })?.error}` : '';
    throw new HttpError(reply.statusCode, JSON.parse(body.toString()).error + details);
  }

  /** An operator's call, such as `read/keys`. */
  // biome-ignore lint/suspicious/noExplicitAny: tests read replies without naming their types
  async call(path: string, input: object = {}, userArn = 'alice'): Promise<any> {
    const [scope, action] = path.split('/');
    const { body } = await this.http('operator', {
      routeKey: `POST /v1/operator/${scope}/{action}`,
      pathParameters: { action },
      requestContext: { authorizer: { iam: { userArn } } },
      body: pack(input as never).toString('base64'),
      isBase64Encoded: true,
    });
    return unpackPlain(body);
  }

  async token(name: string, terms: object = {}): Promise<string> {
    return (await this.call('keys/token-create', { name, kind: 'connector', ...terms })).token;
  }

  async link(token: string, kind: 'relay' | 'connector' = 'connector') {
    const link = new FakeLink(this, kind);
    await link.enrol(token);
    await link.connect();
    this.links.push(link);
    return link;
  }

  async relay(name = 'site', terms: object = {}) {
    return this.link(await this.token(name, { kind: 'relay', ...terms }), 'relay');
  }

  /** The ids in each state. */
  async keys() {
    const listed = { accepted: [], pending: [], rejected: [], denied: [] };
    for (const { id, state } of (await this.call('read/keys')).keys) listed[state].push(id);
    return listed;
  }

  async changeKeys(act: string, match: string, state?: string) {
    const keys = (await this.call('read/keys', { match })).keys.filter((key) => !state || key.state === state);
    for (const key of keys) await this.call('keys/change', { act, keys: [key] });
  }

  async publish(
    expression: string | string[],
    fun = 'test.ping',
    { arg = [], ...options }: Record<string, unknown> = {},
  ): Promise<string> {
    const target = { expression, type: Array.isArray(expression) ? 'list' : 'glob' };
    return (await this.call('run/publish', { target, fun, arg: pack(arg as never), ...options })).jid;
  }

  /** By minion id. */
  async results(jid: string) {
    const { minions } = await this.call('read/job', { jid });
    const { results } = await this.call('read/results', { jid, ids: minions });
    const plain = (view) => ({ ...view, return: view.result && toPlain(unpack(view.result.return)) });
    return Object.fromEntries(results.map((view) => [view.id, { ...plain(view), earlier: view.earlier.map(plain) }]));
  }

  async statuses(jid: string) {
    return Object.fromEntries(Object.entries(await this.results(jid)).map(([id, { status }]) => [id, status]));
  }

  async events(glob = '*') {
    const events = [];
    let after: string | undefined;
    do {
      const page = await this.call('read/events', { glob, after });
      events.push(...page.events.map(({ tag, data, at }) => ({ tag, at, data: toPlain(unpack(data)) })));
      after = page.next;
    } while (after);
    return events;
  }

  async deliver({ queue, body }: Message) {
    const handler = queueHandler(async () => this.master(queue), queue === 'reactor' ? REACTOR_TASKS : RETRIES_TASKS);
    const { batchItemFailures } = await handler({ Records: [{ messageId: '1', body }] } as never, {} as never);
    if (batchItemFailures.length > 0) this.aws.messages.push({ queue, body, at: this.aws.now + 360_000 });
  }

  async tick() {
    await sweep(this.master('sweep'));
    await rotateDueKeys(this.master('rotation'));
    await tickReaper(this.master('reaper'));
  }

  /** Lets this much time pass, and everything happen that is due in it. */
  async pass(ms = 0) {
    const { aws } = this;
    const end = aws.now + ms;
    for (let idle = 0; idle < 100_000; idle++) {
      const messages = this.down ? [] : aws.messages;
      const actors = this.down ? [] : this.links;
      let next = this.nextTickAt;
      for (const { at } of messages) next = Math.min(next, at);
      for (const link of actors) next = Math.min(next, link.nextAt());
      if (next > Math.max(end, aws.now)) {
        aws.now = Math.max(end, aws.now);
        return;
      }
      if (next > aws.now) idle = 0;
      aws.now = Math.max(aws.now, next);
      if (this.nextTickAt <= aws.now) {
        this.nextTickAt = aws.now + aws.tickMs;
        if (!this.down) await this.tick();
      }
      const due = this.down ? [] : aws.messages.filter(({ at }) => at <= aws.now);
      if (due.length > 0) aws.messages = aws.messages.filter(({ at }) => at > aws.now);
      for (const message of due) await this.deliver(message);
      for (const link of actors) if (link.nextAt() <= aws.now) await link.act();
    }
    throw new Error('work keeps coming due while no time passes');
  }
}

export class FakeLink {
  readonly secret: string;
  readonly id: string;
  readonly subscribers = new Set<FakeMinion>();
  up = true;
  newcomers = false;
  claimAt = Number.POSITIVE_INFINITY;
  #connection = '';
  #claimId: string | undefined;

  constructor(
    readonly stack: FakeStack,
    readonly kind: 'relay' | 'connector',
  ) {
    this.secret = stack.master().randomBytes(32).toString('base64url');
    this.id = linkIdOf(this.secret);
  }

  async post(name: 'auth' | 'minion' | 'link', body: Uint8Array | object, { headers = {}, action = '' } = {}) {
    if (!this.up) throw new HttpError(503, 'the link is down');
    return this.stack.http(name, {
      rawPath: `/v1/${name}`,
      pathParameters: { action },
      headers: { authorization: `Bearer ${this.secret}`, ...headers },
      requestContext: { http: { method: 'POST' } },
      body: Buffer.from(body instanceof Uint8Array ? body : JSON.stringify(body)).toString('base64'),
      isBase64Encoded: true,
    });
  }

  enrol(token: string) {
    return this.post('link', { token, kind: this.kind, name: 'test' }, { action: 'enrol' });
  }

  async signIn(envelope: Buffer) {
    const headers = { [LINK_HEADERS.publishPort]: '4505', [LINK_HEADERS.source]: '127.0.0.1' };
    return (await this.post('auth', envelope, { headers })).body;
  }

  async request(envelope: Buffer) {
    for (;;) {
      const reply = await this.post('minion', envelope, {
        headers: { [LINK_HEADERS.subscribers]: `${this.subscribers.size}` },
      });
      if (reply.statusCode !== 202) return reply.body;
      await this.stack.pass(Number(reply.headers['retry-after']) * 1000);
    }
  }

  async claim(claimId: string) {
    const request = { claimId, subscribers: this.subscribers.size, newcomers: this.newcomers };
    const reply = JSON.parse((await this.post('link', request, { action: 'claim' })).body.toString());
    this.newcomers = false;
    return reply;
  }

  async connect() {
    this.up = true;
    this.#connection = this.stack.master().randomBytes(8).toString('hex');
    const requestContext = { eventType: 'CONNECT', connectionId: this.#connection };
    await this.stack.http('link', { requestContext, headers: { Authorization: `Bearer ${this.secret}` } });
    this.stack.aws.doorbells.set(this.#connection, () => this.ring());
    this.ring();
  }

  disconnect() {
    this.up = false;
    this.#claimId = undefined;
    this.stack.aws.doorbells.delete(this.#connection);
  }

  ring() {
    this.claimAt = this.stack.aws.now;
  }

  /** A minion that has not started. */
  minion(id: string, options?: ConstructorParameters<typeof SimulatedMinion>[2]) {
    return new FakeMinion(this, id, { now: () => this.stack.aws.now, ...options });
  }

  /** Started minions, for a config that accepts them. */
  async start(...ids: string[]) {
    const minions = [];
    for (const id of ids) minions.push(await this.minion(id).start());
    await this.stack.pass();
    return minions as FakeMinion[];
  }

  nextAt() {
    let next = this.up ? this.claimAt : Number.POSITIVE_INFINITY;
    for (const { running } of this.subscribers)
      for (const { endsAt } of running.values()) next = Math.min(next, endsAt);
    return next;
  }

  async act() {
    const { aws } = this.stack;
    for (const minion of this.subscribers) await minion.finishJobs();
    if (!this.up || this.claimAt > aws.now) return;
    this.claimAt = Number.POSITIVE_INFINITY;
    this.#claimId ??= this.stack.master().randomBytes(8).toString('hex');
    const reply = await this.claim(this.#claimId).catch(unlessPassing);
    if (!reply) {
      this.claimAt = aws.now + 1000;
      return;
    }
    this.#claimId = undefined;
    if (reply.againInMs !== undefined) this.claimAt = Math.min(this.claimAt, aws.now + reply.againInMs);
    for (const publish of reply.publishes) {
      for (const minion of [...this.subscribers])
        await minion.take(Buffer.from(publish, 'base64')).catch(unlessPassing);
    }
  }
}

/** A minion outlives a master that is away, and a key that is not accepted. */
function unlessPassing(error: unknown) {
  if (!(error instanceof NotAccepted) && !(error instanceof HttpError && error.status === 503)) throw error;
}

export interface Behaviour {
  takesMs?: number;
  retcode?: number;
  return?: unknown;
  /** It ends without a return, as a job that restarts its minion does. */
  vanishes?: boolean;
}

export class FakeMinion extends SimulatedMinion {
  /** Every job that it ran, errands apart. */
  readonly ran: { jid: string; fun: string; arg: unknown; at: number }[] = [];
  readonly errands: string[] = [];
  readonly running = new Map<string, { job: Dict; endsAt: number } & Behaviour>();
  behave: (fun: string, arg: unknown[]) => Behaviour = () => ({});

  constructor(
    public link: FakeLink,
    id: string,
    options?: ConstructorParameters<typeof SimulatedMinion>[2],
  ) {
    super(link, id, options);
  }

  async start() {
    this.subscribe();
    await this.pillar();
    await this.event(`salt/minion/${this.id}/start`);
    return this;
  }

  /** As an idle minion does when its connection comes back: with no sign-in and no event. */
  subscribe(link = this.link) {
    this.link.subscribers.delete(this);
    this.link = link;
    this.carrier = link;
    link.subscribers.add(this);
    link.newcomers = true;
    link.ring();
  }

  stop() {
    this.link.subscribers.delete(this);
    this.running.clear();
  }

  /** Begins a job, such as the start-up run with the jid `req`. */
  run(job: Dict) {
    const [jid, fun, arg] = [job.get('jid') as string, job.get('fun') as string, toPlain(job.get('arg')) as unknown[]];
    const behaviour = this.behave(fun, arg);
    this.ran.push({ jid, fun, arg, at: this.now() });
    this.running.set(jid, { ...behaviour, job, endsAt: this.now() + (behaviour.takesMs ?? 0) });
  }

  async take(publish: Buffer) {
    const job = await this.receive(publish);
    if (!job) return;
    if (!/_[a-z]/.test(job.get('jid') as string)) return this.run(job);
    const [fun, about] = [job.get('fun') as string, job.get('arg')[0]];
    this.errands.push(fun);
    if (fun === 'saltutil.find_job') await this.returns(job, this.running.get(about)?.job ?? {});
    else if (fun === 'saltutil.kill_job') await this.returns(job, this.running.delete(about) ? 'Signal 9 sent' : '');
    else await this.returns(job, true);
  }

  async finishJobs() {
    for (const [jid, run] of this.running) {
      if (run.endsAt > this.now()) continue;
      this.running.delete(jid);
      if (!run.vanishes) await this.returns(run.job, (run.return ?? true) as never, run.retcode).catch(unlessPassing);
    }
  }
}
