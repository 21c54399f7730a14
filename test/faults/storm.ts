/** A small fleet, and twelve minutes in which its operators, hosts and links all do things at once. */
import { MINUTE, SECOND } from '../../lib/master/time.ts';
import type { FaultyStack } from './faulty-stack.ts';
import { Host, isPassing, Link, persist } from './hosts.ts';
import type { Ledger } from './ledger.ts';

const STORM_MS = 12 * MINUTE;
const ACTS = 45;

export async function storm(stack: FaultyStack, ledger: Ledger) {
  const { aws, clock } = stack;
  const enrol = async (kind: 'relay' | 'connector', name: string) => {
    const link = new Link(stack, kind, ledger);
    await link.enrol(await stack.token(name, { kind }));
    await link.connect();
    return link;
  };
  const [east, west] = [await enrol('relay', 'east'), await enrol('relay', 'west')];
  const [own, ci] = [await enrol('connector', 'own'), await enrol('connector', 'ci')];
  const workers = [new Host(east, 'web1'), new Host(east, 'web2'), new Host(west, 'web3'), new Host(own, 'web4')];
  // Reactions go to `anchor`. `idle` is never given a job, so only probes keep it. `mortal` falls silent.
  const [anchor, idle, mortal] = [new Host(east, 'anchor'), new Host(west, 'idle'), new Host(east, 'web5')];
  const builder = [new Host(ci, 'ci1')];

  const fleet = [...workers, anchor, idle, mortal];
  for (const host of fleet) await host.signIn();
  await stack.changeKeys('accept', '*');
  for (const host of [...fleet, ...builder]) await host.start();
  await stack.pass(10 * SECOND);

  const until = (ms: number) => stack.pass(clock.between(2 * SECOND, ms));
  const maybe = <T>(share: number, ...choices: T[]) => (clock.chance(share) ? clock.pick(choices) : undefined);

  async function publish(target = clock.pick<string | string[]>(['web*', 'web*', 'web1', ['web2', 'ci1']])) {
    const mark = `job ${ledger.orders.size}`;
    const batch = maybe(0.3, 1, 2);
    const terms = {
      batch,
      maxErrors: batch && maybe(0.5, 0, 1),
      retries: maybe(0.35, 1, 2) ?? 0,
      deadlineMs: maybe(0.5, 5 * SECOND, 20 * SECOND, MINUTE),
      waitOnlineMs: maybe(0.25, MINUTE, 3 * MINUTE),
    };
    const order = { ...terms, at: aws.now, jid: undefined };
    ledger.orders.set(mark, order);
    // Saltern's own publications have no name by which they could be repeated.
    const send = (once?: string) => stack.publish(target, 'cmd.run', { arg: [mark], once, ...terms });
    order.jid = clock.chance(0.8) ? await persist(stack, () => send(mark)) : await send().catch(() => undefined);
    if (!order.jid || !clock.chance(0.2)) return;
    await stack.pass(clock.pick([0, 50, 5 * SECOND, 30 * SECOND]));
    await persist(stack, () => stack.call('run/cancel', { jid: order.jid }));
  }

  async function removeKey() {
    const host = clock.pick(workers.slice(1));
    const act = clock.pick(['delete', 'delete', 'reject']);
    const { keys } = await persist(stack, () => stack.call('read/keys', { match: host.id }));
    if (keys[0]?.state !== 'accepted') return;
    const key = host.publishKey;
    await persist(stack, () => stack.call('keys/change', { act, keys }));
    ledger.count('keys removed');
    ledger.withdrawn.push({ id: host.id, key, at: aws.now });
    host.does(() => host.report());
    clock.spawn(() => publish('web*').catch(unlessPassing));
    await until(3 * MINUTE);
    await host.signIn();
    await persist(stack, () => stack.changeKeys('accept', host.id));
  }

  async function dropLink() {
    const link = clock.pick([east, west, own]);
    if (!link.up || link.upSince > aws.now) return;
    ledger.count('link dropped');
    link.disconnect();
    const [mover] = workers.filter((host) => host.link === link && link !== own && host.isUp && clock.chance(0.4));
    mover?.subscribe(link === east ? west : east);
    await until(90 * SECOND);
    await link.connect();
  }

  async function reboot() {
    const host = clock.pick(workers);
    host.stop();
    await until(MINUTE);
    await host.boot();
  }

  /** The same id with a new key, which open mode lets in. */
  async function rebuild() {
    builder[0].stop();
    builder.unshift(new Host(ci, 'ci1', `ci1 ${builder.length % 3}`));
    await builder[0].boot();
  }

  async function outage() {
    if (stack.down || !clock.chance(0.3)) return;
    ledger.count('master down');
    [stack.down, aws.reachable] = [true, false];
    await until(4 * MINUTE);
    [stack.down, aws.reachable] = [false, true];
  }

  const report = () => clock.pick(workers).report();
  const refresh = () => clock.pick(workers).pillar();
  const rotate = () => persist(stack, () => stack.call('keys/rotate'));
  const reap = () => persist(stack, () => stack.call('keys/reap'));
  const often = [publish, publish, report, refresh];
  const acts = [...often, ...often, ...often, removeKey, removeKey, dropLink, reboot, rebuild, outage, rotate, reap];

  stack.stormy = true;
  if (clock.chance(0.05)) stack.broken = `mine#${mortal.id}`;
  const at = async (ms: number, act: () => unknown) => {
    await stack.pass(ms);
    await Promise.resolve(act()).catch(unlessPassing);
  };
  const diesAt = clock.between(0, MINUTE);
  await Promise.all([
    ...Array.from({ length: ACTS }, () => at(clock.between(0, STORM_MS), clock.pick(acts))),
    at(diesAt, () => mortal.stop()),
    at(diesAt + clock.between(8 * MINUTE, 15 * MINUTE), () => clock.chance(0.5) && mortal.boot()),
  ]);
  stack.stormy = false;
}

function unlessPassing(error: unknown) {
  if (!isPassing(error)) throw error;
}
