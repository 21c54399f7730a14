/** `npm start`: the local stack on examples/, with one real minion. */
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, openSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { install } from './install.js';
import { minionConfig } from './minion-config.js';
import { run } from './run.js';
import { ROOT, saltBin } from './tool-paths.js';

const ID = 'web-1';
const BIN = join(ROOT, 'bin/saltern.js');
const MINION_ROOT = resolve(ROOT, process.env.SALTERN_STATE || '.saltern', 'minion');
const MINION_LOG = join(MINION_ROOT, 'minion.log');
const PATIENCE_MS = 120_000;

const NEXT = `
The master and the minion keep running until Ctrl-C. In another terminal, try:

  npx saltern exec '*' grains.item os num_cpus
  npx saltern pillar ${ID}
  npx saltern events send example/deploy     # a reactor runs a state
  npx saltern jobs list

Whatever you change in examples/ is pushed as you save it. Edit examples/pillar/site.sls, then:

  npx saltern exec '*' state.apply
`;

// The demo accepts a key and applies states, so it must never reach a master that the environment names.
const env = { ...process.env, SALTERN_ENDPOINT: '', SALTERN_STACK: '' };
/** @type {import('node:child_process').ChildProcess[]} */
const children = [];
let stopping = false;

/** @param {number} status */
async function stop(status) {
  if (stopping) return;
  stopping = true;
  for (const child of children.toReversed()) {
    if (child.exitCode !== null || child.signalCode !== null) continue;
    child.kill();
    await Promise.race([once(child, 'exit'), sleep(10_000).then(() => child.kill('SIGKILL'))]);
  }
  process.exit(status);
}

/** @param {import('node:child_process').ChildProcess} child @param {string} lastWords */
function keep(child, lastWords) {
  children.push(child);
  child.on('exit', () => {
    if (!stopping) console.error(lastWords);
    void stop(1);
  });
}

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

/** @param {{retPort: number, publishPort: number}} ports */
async function startMaster({ retPort, publishPort }) {
  const flags = ['--config', 'examples', '--watch', '--ret-port', `${retPort}`, '--publish-port', `${publishPort}`];
  console.log(`\n$ saltern local ${flags.join(' ')}`);
  const master = spawn(process.execPath, [BIN, 'local', ...flags], {
    cwd: ROOT,
    env,
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  keep(master, 'The master has stopped.');
  await new Promise((ready) => {
    createInterface(master.stdout).on('line', (line) => {
      console.log(line);
      if (line.startsWith('ready ')) ready(line);
    });
  });
}

/** @param {{retPort: number, publishPort: number}} ports */
function startMinion(ports) {
  mkdirSync(MINION_ROOT, { recursive: true });
  const config = { ...minionConfig({ id: ID, root: MINION_ROOT, ...ports }), grains: { role: 'web' } };
  writeFileSync(join(MINION_ROOT, 'minion'), JSON.stringify(config, null, 2));

  console.log(`\n$ salt-minion -c ${MINION_ROOT}`);
  const log = openSync(MINION_LOG, 'w');
  const minion = spawn(saltBin('salt-minion'), ['-c', MINION_ROOT, '--disable-keepalive'], {
    stdio: ['ignore', log, log],
  });
  keep(minion, `The minion has stopped. See ${MINION_LOG}`);
}

/** Runs a command in the open. @param {string[]} args */
function show(...args) {
  console.log(`\n$ saltern ${args.map((word) => (word === '*' ? "'*'" : word)).join(' ')}`);
  const { status } = spawnSync(process.execPath, [BIN, ...args], { cwd: ROOT, env, stdio: 'inherit' });
  if (status !== 0) throw new Error(`That failed. The minion's log is ${MINION_LOG}`);
}

/** Repeats a command until its JSON passes. @param {string[]} args @param {(data: any) => unknown} passes */
async function until(args, passes) {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(500)) {
    const { stdout } = spawnSync(process.execPath, [BIN, ...args, '--out', 'json'], {
      cwd: ROOT,
      env,
      encoding: 'utf8',
    });
    const data = stdout && JSON.parse(stdout);
    if (data && passes(data)) return data;
  }
  throw new Error(`The minion did not turn up. See ${MINION_LOG}`);
}

async function main() {
  const [missing] = await install(['salt-3008']);
  if (missing) throw new Error(`Cannot install ${missing.tool.title}: ${missing.reason}`);
  await run(process.execPath, ['scripts/build.js']);

  const ports = { publishPort: await freePort(4505), retPort: await freePort(4506) };
  await startMaster(ports);
  startMinion(ports);

  const keys = await until(['key', '-L'], (keys) => [...keys.minions, ...keys.minions_pre].includes(ID));
  if (!keys.minions.includes(ID)) show('key', '-y', '-a', ID);
  await until(['exec', ID, 'test.ping', '-t', '2'], (returns) => returns[ID] === true);
  show('exec', '*', 'test.ping');
  show('exec', '*', 'state.apply');
  console.log(NEXT);
}

for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => stop(0));
await main().catch((error) => {
  if (!stopping) console.error(error.message);
  return stop(1);
});
