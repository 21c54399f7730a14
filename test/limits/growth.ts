/** Measures CPU time and allocated heap of the handlers, on AWS in memory, at a usual size and at ten times that. */
import { GCProfiler, getHeapStatistics } from 'node:v8';
import { adoptKey } from '../../lib/master/keys/adopt.ts';
import { pack } from '../../lib/salt/wire/msgpack.ts';
import { fakeStack } from '../support/fake-stack.ts';
import { cleanUp } from '../support/processes.ts';
import { keyPair } from '../support/simulated-minion.ts';

const ROUNDS = 5;

const ESTATE = {
  master: 'auto_accept: true',
  'pillar/top.sls': "base: {'*': [users]}",
  'pillar/users.sls': `users:
{% for n in range(grains.get('users', 0)) %}
  user{{ n }}:
    uid: {{ 1000 + n }}
    groups: [staff, {{ grains['id'] }}]
{% endfor %}`,
};

const times = <T>(count: number, make: (n: number) => T) => Array.from({ length: count }, (_, n) => make(n));
const state = (n: number) => [
  `file_|-f${n}_|-/etc/app/${n}.conf_|-managed`,
  { name: `/etc/app/${n}.conf`, result: true, comment: `File ${n} is in the correct state`, changes: {}, duration: n },
];

/** The usual size, and what makes ready to do the work at a given size. */
const WORK = {
  'states in a return': [
    500,
    (_, minion, size) => {
      const states = Object.fromEntries(times(size, state));
      return (round) => minion.send({ cmd: '_return', jid: 'req', fun: 'state.apply', return: states, round });
    },
  ],
  'users in a pillar': [300, (_, minion, users) => () => minion.pillar({ grains: { id: 'web1', users } })],
  'events in a request': [
    100,
    (_, minion, size) => () =>
      minion.send({ cmd: '_minion_event', events: times(size, (n) => ({ tag: `app/${n}`, data: { n } })) }),
  ],
  'minions that a compound target is matched against': [
    500,
    async (stack, _, size) => {
      await adopt(stack, size);
      return () => stack.call('read/targets', { target: { expression: 'm* and not G@os:Arch', type: 'compound' } });
    },
  ],
  'targets of a job, to fan it out': [
    100,
    async (stack, _, size) => {
      await adopt(stack, size);
      return async () => {
        await stack.call('run/publish', {
          target: { expression: 'm*', type: 'glob' },
          fun: 'test.ping',
          arg: pack([]),
        });
        await stack.pass();
      };
    },
  ],
};

async function adopt(stack, count: number) {
  for (let n = 0; n < count; n++) {
    await adoptKey(stack.master(), { id: `m${n}`, pem: keyPair().pem, state: 'accepted' }, 'alice');
  }
  await stack.pass();
}

async function cost(work: () => Promise<unknown>) {
  const profiler = new GCProfiler();
  profiler.start();
  const [heap, cpu] = [getHeapStatistics().used_heap_size, process.cpuUsage()];
  await work();
  const { user, system } = process.cpuUsage(cpu);
  let bytes = getHeapStatistics().used_heap_size - heap;
  for (const { beforeGC, afterGC } of profiler.stop().statistics) {
    bytes += beforeGC.heapStatistics.usedHeapSize - afterGC.heapStatistics.usedHeapSize;
  }
  return { ms: (user + system) / 1000, mb: bytes / 2 ** 20 };
}

async function measure(prepare, size: number) {
  const stack = await fakeStack(ESTATE);
  const [minion] = await (await stack.relay()).start('web1');
  const work = await prepare(stack, minion, size);
  const costs = [];
  for (let round = 0; round < ROUNDS; round++) costs.push(await cost(() => work(round)));
  const median = (name: string) => costs.map((one) => one[name]).sort((a, b) => a - b)[(ROUNDS - 1) / 2];
  return { ms: median('ms'), mb: median('mb') };
}

console.log('| work | sizes | CPU, ms | heap allocated, MB |\n| --- | --- | --- | --- |');
for (const [name, [usual, prepare]] of Object.entries(WORK)) {
  // The large one first, so that the small one does not pay for compiling the code.
  const large = await measure(prepare, 10 * Number(usual));
  const small = await measure(prepare, Number(usual));
  const pair = (unit: string) =>
    `${small[unit].toFixed(1)} → ${large[unit].toFixed(1)} (×${(large[unit] / small[unit]).toFixed(1)})`;
  console.log(`| ${name} | ${usual} → ${10 * Number(usual)} | ${pair('ms')} | ${pair('mb')} |`);
}
await cleanUp();
