/** The real handlers as Lambda runs them, many at once, on an AWS that misbehaves at every call. */
import { createHash } from 'node:crypto';
import { FUNCTIONS, type FunctionName } from '../../lib/manifest.ts';
import { rotateDueKeys } from '../../lib/master/keys/rotation.ts';
import { tickReaper } from '../../lib/master/reaping/reaper.ts';
import { MINUTE, SECOND } from '../../lib/master/time.ts';
import { sweep } from '../../lib/master/work/sweep.ts';
import { type FakeAws, intercepted, MemoryTable, type Message } from '../support/fake-master.ts';
import { FakeStack, HttpError } from '../support/fake-stack.ts';
import type { Scheduler } from './scheduler.ts';

/** The highest share of calls, requests or messages that each fault strikes. A seed picks some of them, and how hard. */
const WORST = {
  'call throttled': 0.03,
  "call's reply lost": 0.02,
  'call sent twice': 0.05,
  'call stalled': 0.004,
  'handler killed': 0.04,
  'index stale': 0.9,
  'message dropped': 0.4,
  'message doubled': 0.5,
  'message delayed': 0.4,
  'request throttled': 0.1,
  "request's reply lost": 0.1,
  'caller gave up': 0.03,
  'pillar source failed': 0.6,
};
type Fault = keyof typeof WORST;
export const FAULTS = Object.keys(WORST);

export const INJECTED = 'injected fault';
const WRITES = /\.(put|delete|add|send|post)$/;
const SCHEDULES = { sweep, rotation: rotateDueKeys, reaper: tickReaper };
const NEVER = () => new Promise<never>(() => {});

/** One Lambda environment. It serves one call at a time, and keeps its caches until it is killed. */
class Environment extends FakeStack {
  kill = () => {};
  dead = false;
  readonly #master;

  constructor(stack: FaultyStack) {
    super(stack.aws);
    const { aws, clock } = stack;
    const services = intercepted(aws.services(), (name, call, args) => stack.attempt(this, name, call, args));
    this.#master = aws.master(services, (ms) => clock.sleep(ms));
  }

  override master() {
    return this.#master;
  }
}

export class FaultyStack extends FakeStack {
  /** While it is false, nothing goes wrong. */
  stormy = false;
  /** A partition that refuses to be read for good, so that some work cannot succeed. */
  broken: string | undefined;
  /** Of every call and its time, to show that a seed replays. */
  readonly trace = createHash('sha256');
  readonly #shares: Record<string, number>;
  readonly #idle = new Map<string, Environment[]>();
  #index = new MemoryTable();

  constructor(
    aws: FakeAws,
    readonly clock: Scheduler,
    readonly count: (what: string) => void,
  ) {
    super(aws);
    const share = (worst: number) => worst * clock.pick([0, 0.2, 1]);
    this.#shares = Object.fromEntries(Object.entries(WORST).map(([fault, worst]) => [fault, share(worst)]));
  }

  strikes(fault: Fault) {
    const struck = this.stormy && this.clock.chance(this.#shares[fault]);
    if (struck) this.count(fault);
    return struck;
  }

  override pass(ms = 0) {
    return this.clock.sleep(ms);
  }

  override async http(name, event) {
    await this.pass(this.clock.between(1, 30));
    if (this.down || this.strikes('request throttled')) throw new HttpError(503, INJECTED);
    const replies = [this.#invoke(name, (environment) => environment.http(name, event))];
    // The handler carries on, beside the one that takes the caller's next try.
    if (this.strikes('caller gave up')) replies.push(Promise.reject(new HttpError(504, INJECTED)));
    const reply = await Promise.race(replies);
    await this.pass(this.clock.between(1, 30));
    if (this.strikes("request's reply lost")) throw new HttpError(504, INJECTED);
    return reply;
  }

  /** One call of a handler to AWS. Others run before it takes effect, and again before its reply is back. */
  async attempt(environment: Environment, name: string, call: () => Promise<unknown>, args) {
    const latency = () =>
      this.strikes('call stalled') ? this.clock.between(1, 40) * SECOND : this.clock.between(1, 9);
    if (WRITES.test(name) && this.strikes('handler killed')) environment.kill();
    if (environment.dead) return NEVER();
    await this.pass(latency());
    this.trace.update(`${this.aws.now} ${name} ${args[0]?.pk}`);
    if (this.strikes('call throttled') || (this.broken && args[0]?.pk === this.broken)) throw new Error(INJECTED);
    if (name === 'table.due') return this.#laggingIndex().due(args[0], args[1], args[2]);

    // The SDK sends a call again when the reply does not come.
    if (WRITES.test(name) && this.strikes('call sent twice')) {
      await this.#apply(call);
      await this.pass(this.clock.between(20, 3000));
    }
    const result = await this.#apply(call);
    await this.pass(latency());
    if (this.strikes("call's reply lost")) throw new Error(INJECTED);
    return environment.dead ? NEVER() : result;
  }

  startSchedules() {
    for (const [name, run] of Object.entries(SCHEDULES)) {
      const tick = () => {
        this.clock.spawn(tick, this.aws.tickMs);
        if (this.down) return;
        return this.#invoke(name as FunctionName, (environment) => run(environment.master())).catch((error) => {
          if (error.message !== INJECTED) throw error;
        });
      };
      this.clock.spawn(tick, this.clock.between(0, this.aws.tickMs));
    }
  }

  #laggingIndex() {
    if (!this.strikes('index stale')) {
      this.#index = Object.assign(new MemoryTable(), { dueRows: new Map(this.aws.table.dueRows) });
    }
    return this.#index;
  }

  async #apply(call: () => Promise<unknown>) {
    const result = await call();
    for (const message of this.aws.messages.splice(0)) {
      if (this.strikes('message dropped')) continue;
      this.#enqueue(message);
      if (this.strikes('message doubled')) this.#enqueue(message);
    }
    return result;
  }

  #enqueue(message: Message) {
    const lateMs = this.clock.between(1, this.strikes('message delayed') ? 90 * SECOND : 30);
    const take = async () => {
      if (this.down) return this.#enqueue({ ...message, at: this.aws.now + 20 * SECOND });
      await this.#invoke(message.queue, (environment) => environment.deliver(message)).catch(() =>
        this.#enqueue({ ...message, at: this.aws.now + 6 * MINUTE }),
      );
    };
    this.clock.spawn(take, Math.max(0, message.at - this.aws.now) + lateMs);
  }

  #invoke<T>(name: FunctionName, run: (environment: Environment) => Promise<T>) {
    const idle = this.#idle.get(name) ?? [];
    this.#idle.set(name, idle);
    const environment = idle.pop() ?? new Environment(this);
    return new Promise<T>((resolve, reject) => {
      let running = true;
      const kill = () => {
        environment.dead = true;
        reject(new HttpError(502, INJECTED));
      };
      environment.kill = kill;
      this.clock.spawn(() => running && kill(), FUNCTIONS[name].timeoutSeconds * SECOND);
      run(environment)
        .then(resolve, reject)
        .finally(() => {
          running = false;
          if (!environment.dead) idle.push(environment);
        });
    });
  }
}
