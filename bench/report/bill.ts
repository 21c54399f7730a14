/** A month on AWS: the measured counts, times list prices. docs/performance.md states what is assumed. */
import { FUNCTIONS, type FunctionName, QUEUES, SECRETS } from '../../lib/manifest.ts';
import type { Results } from '../parts/index.ts';
import type { Summary } from '../rig/summary.ts';
import { add, type Counts, total } from '../rig/usage.ts';
import { dollars, figure, table } from './format.ts';

const M = 1e6;
const GB = 2 ** 30;

/** US dollars for `per` of them in us-east-1. `read` says that the price was read in a document, and not recalled. */
const PRICES = {
  httpRequests: { title: 'HTTP API requests', price: 1, per: M, read: true },
  socketMessages: { title: 'WebSocket messages', price: 1, per: M, read: true },
  socketMinutes: { title: 'WebSocket minutes', price: 0.25, per: M, read: true },
  invocations: { title: 'Lambda invocations', price: 0.2, per: M, read: false },
  gbSeconds: { title: 'Lambda GB-seconds, arm64', price: 13.3334, per: M, read: false },
  readUnits: { title: 'DynamoDB read units', price: 0.125, per: M, read: true },
  writeUnits: { title: 'DynamoDB write units', price: 0.625, per: M, read: true },
  queueRequests: { title: 'SQS requests', price: 0.4, per: M, read: true },
  bucketRequests: { title: 'S3 requests, all priced as writes', price: 5, per: M, read: false },
  gbOut: { title: 'Data out, GB', price: 0.09, per: 1, read: true },
  gbLogged: { title: 'Logs, GB', price: 0.5, per: 1, read: false },
  secrets: { title: 'Secrets', price: 0.4, per: 1, read: false },
  metrics: { title: 'Metrics', price: 0.3, per: 1, read: false },
  alarms: { title: 'Alarms', price: 0.1, per: 1, read: false },
};

type Item = keyof typeof PRICES;
type Amounts = Partial<Record<Item, number>>;
type LinkKind = 'relays' | 'connectors';

const MINUTES = 30 * 24 * 60;
const HIGHSTATES = MINUTES / 30;
const SIZES = [0, 100, 1000, 10_000];
const MINIONS_PER_RELAY = 2000;
const PINGS_PER_MINUTE = { relays: 2, connectors: 1 / 4 };
const DOORBELL_MINUTES = 120;
/** Five pollers a queue, each waiting 20 s. */
const POLLS_PER_MINUTE = QUEUES.length * 5 * 3;
const FIXED: Amounts = { secrets: SECRETS.length, metrics: 5, alarms: 10 };

// Assumed, since nothing has run on AWS.
const MS_PER_INVOCATION = 5;
const MS_PER_AWS_CALL = 5;
const LOG_BYTES_PER_INVOCATION = 500;
/** With many environments, a request often finds the release's pointer and its link no longer cached. */
const UNCACHED_READS_PER_REQUEST = 2;

function sum(...terms: [times: number, amounts: Amounts][]): Amounts {
  const amounts: Counts = {};
  for (const [times, each] of terms)
    for (const [item, amount] of Object.entries(each)) add(amounts, item, times * amount);
  return amounts;
}

function lambda(invocations: Counts, awsCalls: number): Amounts {
  const count = total(invocations);
  const megabytes = Object.entries(invocations).map(
    ([name, n]) => (n * FUNCTIONS[name as FunctionName].memoryMb) / count,
  );
  const seconds = (count * MS_PER_INVOCATION + awsCalls * MS_PER_AWS_CALL) / 1000;
  const gbSeconds = (seconds * megabytes.reduce((a, b) => a + b, 0)) / 1024;
  return { invocations: count, gbSeconds, gbLogged: (count * LOG_BYTES_PER_INVOCATION) / GB };
}

function amountsOf({ invocations, calls, readUnits, writeUnits, replyBytes }: Summary): Amounts {
  const httpRequests = (['auth', 'minion', 'link', 'operator'] as const).reduce(
    (n, name) => n + (invocations[name] ?? 0),
    0,
  );
  const uncached = UNCACHED_READS_PER_REQUEST * httpRequests;
  return {
    ...lambda(invocations, total(calls) + uncached),
    httpRequests,
    socketMessages: total(calls, 'execute-api.'),
    readUnits: readUnits + uncached,
    writeUnits,
    // Sent, received and deleted.
    queueRequests: 3 * total(calls, 'sqs.'),
    bucketRequests: total(calls, 's3.'),
    gbOut: replyBytes / GB,
  };
}

function month({ idle, minion, fleet }: Results, minions: number, kind: LinkKind, busy: boolean): Amounts {
  const links = kind === 'relays' ? Math.ceil(minions / MINIONS_PER_RELAY) : minions;
  const { usage: signIns } = fleet.large.phases.signIn;
  const keyRecordKb = (signIns.kinds.minion?.units ?? 0) / fleet.large.minions;
  const reconnection = { ...lambda({ link: 3 }, 6), httpRequests: 1, readUnits: 4, writeUnits: 2 };
  return sum(
    [1, FIXED],
    [MINUTES / idle.ticks, amountsOf(idle.usage)],
    // Rotation reads a sixteenth of the key records each minute.
    [MINUTES, { queueRequests: POLLS_PER_MINUTE, socketMinutes: links, readUnits: (minions * keyRecordKb) / 16 / 4 }],
    [MINUTES * links * PINGS_PER_MINUTE[kind], { ...lambda({ link: 1 }, 0), socketMessages: 2 }],
    [(MINUTES / DOORBELL_MINUTES) * links, reconnection],
    [busy ? HIGHSTATES * minions : 0, amountsOf(minion.highstateUsage)],
    // Each day, a minion's request key and its link's publish key change.
    [busy ? (2 * 30 * minions) / fleet.large.minions : 0, amountsOf(signIns)],
  );
}

const ITEMS = Object.keys(PRICES) as Item[];

function costOf(amounts: Amounts, items = ITEMS): number {
  return items.reduce((cost, item) => cost + ((amounts[item] ?? 0) * PRICES[item].price) / PRICES[item].per, 0);
}

export function bill(results: Results): string {
  const cells = (minions: number): string[] =>
    [false, true].flatMap((busy) =>
      (['relays', 'connectors'] as const).map((kind) => dollars(costOf(month(results, minions, kind, busy)))),
    );
  return table(
    ['Minions', 'Idle, relays', 'Idle, connectors', 'Highstates, relays', 'Highstates, connectors'],
    ...SIZES.map((minions) => [minions, ...cells(minions)]),
  );
}

export function prices(results: Results): string {
  const amounts = month(results, 1000, 'relays', true);
  return table(
    ['1,000 minions with highstates, relays', 'Amount', 'List price', 'Cost', 'Source of the price'],
    ...ITEMS.map((item) => {
      const { title, price, per, read } = PRICES[item];
      const amount = amounts[item] ?? 0;
      const [count, each] = per === M ? [`${figure(amount / M)} million`, 'a million'] : [figure(amount), 'each'];
      const listed = price.toLocaleString('en-US', { minimumFractionDigits: 2, maximumFractionDigits: 4 });
      return [
        title,
        count,
        `$${listed} ${each}`,
        dollars(costOf(amounts, [item])),
        read ? 'second-hand' : 'unconfirmed',
      ];
    }),
  );
}

/** The mean load of the highstates, spread evenly over their half hour. */
export function load({ minion }: Results): string {
  const { httpRequests = 0, gbSeconds = 0, writeUnits = 0 } = amountsOf(minion.highstateUsage);
  const busySeconds = gbSeconds / (FUNCTIONS.minion.memoryMb / 1024);
  return table(
    ['Minions', 'Requests a second', 'Lambda concurrency', 'Write units a second'],
    ...SIZES.slice(1).map((minions) => [
      minions,
      ...[httpRequests, busySeconds, writeUnits].map((amount) => Math.ceil((amount * minions) / 1800)),
    ]),
  );
}
