/** Sends each excess, and prints the answer and its cost as a line of JSON. Run it with a cap on the heap. */

import { fakeStack } from '../support/fake-stack.ts';
import { cleanUp } from '../support/processes.ts';
import { ESTATE, EXCESSES } from './excesses.ts';

const stack = await fakeStack(ESTATE);
const [minion] = await (await stack.relay()).start('web1');

for (const [name, [send]] of Object.entries(EXCESSES)) {
  const before = process.cpuUsage();
  const told = await send(stack, minion).then(String, (error) => error.message);
  const { user, system } = process.cpuUsage(before);
  console.log(JSON.stringify({ name, cpuMs: Math.round((user + system) / 1000), told }));
}

const jid = await stack.publish('web1');
await stack.pass(1000);
await stack.events('salt/job/*');
console.log(JSON.stringify({ name: 'afterwards', told: (await stack.statuses(jid)).web1 }));
await cleanUp();
