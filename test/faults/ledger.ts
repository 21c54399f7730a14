/** What one run saw, and which promises it saw broken. */
import type { Row } from '../../lib/aws/ports.ts';
import { isEnded, type Target } from '../../lib/master/jobs/target.ts';
import type { Minion } from '../../lib/master/keys/minion.ts';
import { kindNameOf } from '../../lib/master/store/kind.ts';
import { MINUTE } from '../../lib/master/time.ts';
import { unpackPlain } from '../../lib/salt/wire/msgpack.ts';
import type { FakeAws } from '../support/fake-master.ts';
import type { Host } from './hosts.ts';

export const PROMISES = {
  returns: 'an acknowledged return is never lost',
  events: 'an acknowledged event is never lost',
  status: 'every target reaches one final status, and a true one',
  once: 'no job runs twice unasked',
  batch: 'a batch is never exceeded',
  reactions: 'no stored event reacts twice',
  pillar: 'no pillar is partial',
  reaping: 'no reachable minion is reaped',
  deletion: 'no deleted minion is served',
  retirement: 'every retirement finishes or shows as failed',
  errors: 'nothing fails but by an injected fault',
};
export type Promised = keyof typeof PROMISES;

/** Three quarters of the estate's `reaping.after`. */
const REACHABLE_MS = 6 * MINUTE;

export class Ledger {
  readonly broken: { promise: Promised; detail: string }[] = [];
  readonly counts: Record<string, number> = {};
  readonly hosts: Host[] = [];
  /** Each job has a mark of its own as its argument. */
  readonly orders = new Map<string, { at: number; retries: number; batch?: number; jid?: string }>();
  readonly returns: { id: string; jid: string; value: string }[] = [];
  /** By mark. Each sending has a new nonce, and so is an event of its own. */
  readonly events = new Map<string, { sendings: number; acknowledged: boolean }>();
  /** Publish keys that a minion held when an operator was told that its key was gone. */
  readonly withdrawn: { id: string; key: Buffer; at: number }[] = [];
  readonly retirees: { id: string; at: number }[] = [];
  /** As the table holds them now. */
  readonly minions = new Map<string, Minion>();
  readonly #targets = new Map<string, Target>();
  readonly #start: number;

  constructor(readonly aws: FakeAws) {
    this.#start = aws.now;
    const { keyring } = aws.master();
    const put = aws.table.put.bind(aws.table);
    const open = (row: Row) => unpackPlain(keyring.unseal(row.body, `${row.pk}/${row.sk}`)) as never;
    aws.table.put = async (row, condition) => {
      if (!(await put(row, condition))) return false;
      if (kindNameOf(row) === 'target') this.#sawTarget(open(row));
      if (kindNameOf(row) === 'minion') this.#sawMinion(open(row));
      return true;
    };
  }

  count = (what: string) => {
    this.counts[what] = (this.counts[what] ?? 0) + 1;
  };

  check(promise: Promised, holds: unknown, detail: string) {
    if (!holds) this.broken.push({ promise, detail: `${detail}, at ${(this.aws.now - this.#start) / 1000} s` });
  }

  #sawTarget(target: Target) {
    const { jid, id, attempt, status, earlier } = target;
    if (earlier !== undefined) return;
    const before = this.#targets.get(`${jid} ${id}`);
    this.#targets.set(`${jid} ${id}`, target);
    const stands = !before || attempt > before.attempt || !isEnded(before) || before.status === status;
    this.check('status', stands, `${jid} on ${id} went from ${before?.status} to ${status}`);

    const batch = status === 'sent' && [...this.orders.values()].find((order) => order.jid === jid)?.batch;
    if (!batch) return;
    const out = [...this.#targets.values()].filter((other) => other.jid === jid && other.sentAt && !isEnded(other));
    this.check('batch', out.length <= batch, `${jid} is out on ${out.length} minions, with a batch of ${batch}`);
  }

  #sawMinion(minion: Minion) {
    const { id, state } = minion;
    const before = this.minions.get(id);
    this.minions.set(id, minion);
    if (before?.state === 'reaped' && state === 'accepted') this.count('minions back after reaping');
    if (before?.state === 'accepted' && before.salt !== minion.salt) this.count('request keys changed');
    if (before?.state !== 'accepted' || state === 'accepted') return;
    this.retirees.push({ id, at: minion.since });
    if (state !== 'reaped') return;
    this.count('minions reaped');
    const host = this.hosts.find((one) => one.id === id && one.keys.pem === minion.key.pem);
    const reachableMs = host?.reachableMs() ?? 0;
    this.check('reaping', reachableMs < REACHABLE_MS, `${id} was reaped after ${reachableMs / 1000} s within reach`);
  }
}
