/** Links and minions that act by themselves, all at once, and note what they are told. */
import { isDeepStrictEqual } from 'node:util';
import { MINUTE, SECOND } from '../../lib/master/time.ts';
import { bytesOf, dict, dictOf, toPlain } from '../../lib/salt/value.ts';
import { unpack } from '../../lib/salt/wire/msgpack.ts';
import { unseal } from '../../lib/salt/wire/seal.ts';
import { FakeLink, FakeMinion, HttpError } from '../support/fake-stack.ts';
import { namedKeyPair } from '../support/named-keys.ts';
import { NotAccepted } from '../support/simulated-minion.ts';
import type { FaultyStack } from './faulty-stack.ts';
import type { Ledger } from './ledger.ts';

/** As links and the CLI do: again after a 5xx, for a minute. */
export async function persist<T>(stack: FaultyStack, act: () => Promise<T>): Promise<T> {
  for (const end = stack.aws.now + MINUTE; ; await stack.pass(stack.clock.between(100, 2 * SECOND))) {
    try {
      return await act();
    } catch (error) {
      if (!(error instanceof HttpError) || error.status < 500) throw error;
      if (stack.aws.now > end) throw new HttpError(503, 'no answer for a minute');
    }
  }
}

export function isPassing(error: unknown) {
  return error instanceof NotAccepted || (error instanceof HttpError && error.status === 503);
}

export class Link extends FakeLink {
  declare readonly stack: FaultyStack;
  upSince = 0;
  #rung = false;
  #claiming = false;

  constructor(
    stack: FaultyStack,
    kind: 'relay' | 'connector',
    readonly ledger: Ledger,
  ) {
    super(stack, kind);
  }

  override post(...request: Parameters<FakeLink['post']>) {
    return persist(this.stack, () => super.post(...request));
  }

  override async request(envelope: Buffer) {
    const record = () => this.ledger.minions.get(dictOf(unpack(envelope)).get('id') as string);
    const before = record();
    const reply = await super.request(envelope);
    const isOut = !['accepted', 'reaped'].includes(before?.state) && !before?.candidates.length;
    if (isOut && record()?.since === before?.since && !record()?.candidates.length) {
      this.ledger.count('requests without an accepted key');
      this.ledger.check('deletion', unpack(reply) === 'bad load', `${before?.id} was answered while ${before?.state}`);
    }
    return reply;
  }

  override async connect() {
    this.upSince = Number.POSITIVE_INFINITY;
    while (this.upSince > this.stack.aws.now) {
      await persist(this.stack, () => super.connect()).then(
        () => {
          this.upSince = this.stack.aws.now;
        },
        () => {},
      );
    }
    this.newcomers = true;
  }

  override ring() {
    this.#rung = true;
    if (!this.#claiming) this.stack.clock.spawn(() => this.#claimWhileRung());
    this.#claiming = true;
  }

  async #claimWhileRung() {
    while (this.#rung && this.up) {
      this.#rung = false;
      const { upSince } = this;
      const claimId = this.stack.master().randomBytes(8).toString('hex');
      let reply: Awaited<ReturnType<FakeLink['claim']>>;
      while (!reply && this.up) reply = await this.claim(claimId).catch(() => undefined);
      // A link that restarted has lost the claim's id, and its reply.
      if (!reply || !this.up || this.upSince > upSince) continue;
      for (const publish of reply.publishes) this.#publish(Buffer.from(publish, 'base64'));
      if (reply.againInMs !== undefined) this.stack.clock.spawn(() => this.ring(), reply.againInMs);
    }
    this.#claiming = false;
  }

  #publish(payload: Buffer) {
    const { ledger } = this;
    for (const { id, key, at } of ledger.withdrawn) {
      const [mark] = (dictOf(unseal(key, bytesOf(dictOf(unpack(payload)).get('load')))).get('arg') ?? []) as string[];
      ledger.check('deletion', !(ledger.orders.get(mark)?.at > at), `${id} can read ${mark}, made after its deletion`);
    }
    for (const host of this.subscribers as Set<Host>) host.does(() => host.take(payload));
  }
}

export class Host extends FakeMinion {
  declare link: Link;
  #subscribedAt = 0;
  #inbox: Promise<unknown> = Promise.resolve();

  constructor(link: Link, id: string, keyName = id) {
    const { stack } = link;
    const { randomBytes } = stack.master();
    super(link, id, { keys: namedKeyPair(keyName), now: () => stack.aws.now, randomBytes });
    link.ledger.hosts.push(this);
    this.behave = (fun) => {
      const { clock } = stack;
      const result = { return: this.#longText(), retcode: clock.chance(0.25) ? 1 : 0 };
      if (fun === 'test.echo' || fun === 'saltutil.refresh_pillar') return { ...result, takesMs: 50 };
      const takesMs = clock.pick([10, 10, SECOND, 8 * SECOND, 19_900, 45 * SECOND, 3 * MINUTE]);
      return { ...result, takesMs, vanishes: clock.chance(0.08) };
    };
  }

  get isUp() {
    return this.link.subscribers.has(this);
  }

  reachableMs() {
    return this.isUp && this.link.up ? this.now() - Math.max(this.#subscribedAt, this.link.upSince) : 0;
  }

  does(act: () => Promise<unknown>, afterMs = 0) {
    const unlessPassing = (error: unknown) => {
      if (!isPassing(error)) throw error;
    };
    this.link.stack.clock.spawn(() => this.isUp && act().catch(unlessPassing), afterMs);
  }

  override subscribe(link = this.link) {
    this.#subscribedAt = this.now();
    super.subscribe(link);
  }

  /** With the state run that a minion starts by itself. */
  async boot() {
    await this.start();
    if (!this.running.has('req')) this.run(dict({ jid: 'req', fun: 'state.apply', arg: [] }));
  }

  /** A minion opens its publishes in order. */
  override receive(payload: Uint8Array) {
    const job = this.#inbox.then(() => super.receive(payload));
    this.#inbox = job.catch(() => {});
    return job;
  }

  override run(job) {
    const jid = job.get('jid');
    const { ledger } = this.link;
    const rival = [...this.running.keys()].find((other) => other.slice(0, 20) === jid.slice(0, 20));
    ledger.check('once', !rival, `${this.id} began ${jid} while it was running ${rival}`);
    super.run(job);
    this.does(() => this.finishJobs(), this.running.get(jid).takesMs);
  }

  override async returns(job, value, retcode) {
    const reply = await super.returns(job, value, retcode);
    if (String(value).startsWith('result ')) this.link.ledger.returns.push({ id: this.id, jid: job.get('jid'), value });
    return reply;
  }

  override async pillar() {
    const pillar = toPlain(await super.pillar());
    const { ledger } = this.link;
    const whole = { host: this.id, rack: `racks of ${this.id}`, owner: `owners of ${this.id}` };
    const isRefusal = typeof pillar === 'string' && pillar.includes('sent none');
    ledger.count(isRefusal ? 'pillars refused' : 'pillars served');
    const isWhole = isDeepStrictEqual({ ...(pillar as object) }, whole);
    ledger.check('pillar', isRefusal || isWhole, `${this.id} got ${JSON.stringify(pillar)}`);
    return null;
  }

  async report() {
    const { events } = this.link.ledger;
    const [mark, event] = [`event ${events.size}`, { sendings: 0, acknowledged: false }];
    events.set(mark, event);
    await this.event('fleet/work', { mark });
    event.acknowledged = true;
  }

  override envelope(load, nonce) {
    if (load.tag === 'fleet/work') this.link.ledger.events.get(load.data.mark).sendings++;
    return super.envelope(load, nonce);
  }

  /** Now and then long enough to go to the bucket. */
  #longText() {
    const { stack } = this.link;
    const bytes = stack.master().randomBytes(stack.clock.chance(0.03) ? 20_000 : 8);
    return `result ${bytes.toString('base64')}`;
  }
}
