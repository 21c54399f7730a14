/** `npm start`: the local stack on examples/, with one real minion. */
import { once } from 'node:events';
import { createServer } from 'node:net';
import { resolve } from 'node:path';
import { minionConfig } from './minion-config.js';
import { admit, serve, session, show, startMinion } from './session.js';
import { ROOT } from './tool-paths.js';

const ID = 'web-1';

const NEXT = `
The master and the minion keep running until Ctrl-C. In another terminal, try:

  npx saltern exec '*' grains.item os num_cpus
  npx saltern pillar ${ID}
  npx saltern events send example/deploy     # a reactor runs a state
  npx saltern jobs list

Whatever you change in examples/ is pushed as you save it. Edit examples/pillar/site.sls, then:

  npx saltern exec '*' state.apply
`;

/** Salt's usual port if it is free, or else the next one that is. @param {number} port @returns {Promise<number>} */
async function freePort(port) {
  const server = createServer().listen(port, '127.0.0.1');
  try {
    await once(server, 'listening');
  } catch {
    return freePort(port + 2);
  }
  await once(server.close(), 'close');
  return port;
}

// The demo accepts a key and applies states, so it must never reach a master that the environment names.
delete process.env.SALTERN_ENDPOINT;
delete process.env.SALTERN_STACK;
process.chdir(ROOT);

await session(async () => {
  const [publishPort, retPort] = [await freePort(4505), await freePort(4506)];
  const ports = ['--ret-port', `${retPort}`, '--publish-port', `${publishPort}`];
  await serve('local', '--config', 'examples', '--watch', ...ports);

  const root = resolve(process.env.SALTERN_STATE || '.saltern', 'minion');
  startMinion({ ...minionConfig({ id: ID, root, retPort, publishPort }), grains: { role: 'web' } });
  await admit(ID);
  show('exec', ID, 'test.ping');
  show('exec', ID, 'state.apply');
  console.log(NEXT);
});
