/** What the demo and the smoke test share: programs that run until the end, and `saltern` commands run in the open. */
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { install } from './install.js';
import { run } from './run.js';
import { ROOT, saltBin } from './tool-paths.js';

const BIN = join(ROOT, 'bin/saltern.js');
const PATIENCE_MS = 120_000;

/** Removed at the end. Not in the checkout, since a socket's path has at most 107 bytes. */
export const SCRATCH = mkdtempSync('/tmp/saltern-');
process.on('exit', () => rmSync(SCRATCH, { recursive: true, force: true }));

/** @type {import('node:child_process').ChildProcess[]} */
const children = [];
/** @type {(() => void)[]} */
const lastSteps = [];
let minionLog = '';
let ending = false;

/** Installs and builds, then runs `main`. Whatever it started is stopped on an error or a signal. @param {() => Promise<void>} main */
export async function session(main) {
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => end(130));
  await prepare()
    .then(main)
    .catch((error) => fail(error.message));
}

async function prepare() {
  const [missing] = await install(['salt-3008']);
  if (missing) throw new Error(`Cannot install ${missing.tool.title}: ${missing.reason}`);
  await run(process.execPath, ['scripts/build.js']);
}

/** @param {() => void} step Runs at the end, once the programs have stopped. */
export function atEnd(step) {
  lastSteps.unshift(step);
}

/** @param {number} status */
export async function end(status) {
  if (ending) return;
  ending = true;
  for (const child of children.toReversed()) {
    if (child.exitCode !== null || child.signalCode !== null) continue;
    child.kill();
    await Promise.race([once(child, 'exit'), sleep(10_000).then(() => child.kill('SIGKILL'))]);
  }
  let failed = false;
  for (const step of lastSteps) {
    try {
      step();
    } catch {
      // The command has said why.
      failed = true;
    }
  }
  process.exit(status || Number(failed));
}

/** @param {string} message */
function fail(message) {
  const logged = minionLog && readFileSync(minionLog, 'utf8').trimEnd().split('\n').slice(-15).join('\n');
  if (!ending) console.error(logged ? `${message}\nThe minion's last words:\n${logged}` : message);
  return end(1);
}

/** @param {import('node:child_process').ChildProcess} child @param {string} title */
function keep(child, title) {
  children.push(child);
  child.on('exit', () => fail(`${title} has stopped.`));
}

/** @param {string[]} words */
function announce(words) {
  console.log(`\n$ ${words.map((word) => (/^[\w./:=-]+$/.test(word) ? word : `'${word}'`)).join(' ')}`);
}

/** Starts a command that keeps running, and resolves to its `ready` line. @param {string[]} args @returns {Promise<string>} */
export function serve(...args) {
  announce(['saltern', ...args]);
  const child = spawn(process.execPath, [BIN, ...args], { stdio: ['ignore', 'pipe', 'inherit'] });
  keep(child, `saltern ${args[0]}`);
  return new Promise((ready) => {
    createInterface(child.stdout).on('line', (line) => {
      console.log(line);
      if (line.startsWith('ready ')) ready(line);
    });
  });
}

/** @param {{root_dir: string} & Record<string, unknown>} config */
export function startMinion(config) {
  const root = config.root_dir;
  mkdirSync(root, { recursive: true });
  writeFileSync(join(root, 'minion'), JSON.stringify({ ...config, sock_dir: SCRATCH }, null, 2));
  minionLog = join(root, 'minion.log');
  const log = openSync(minionLog, 'w');
  announce(['salt-minion', '-c', root]);
  const args = ['-c', root, '--disable-keepalive'];
  keep(spawn(saltBin('salt-minion'), args, { stdio: ['ignore', log, log] }), 'The minion');
}

/** @param {string[]} args @param {'inherit' | 'pipe'} output */
function saltern(args, output) {
  announce(['saltern', ...args]);
  const { status, stdout } = spawnSync(process.execPath, [BIN, ...args], {
    stdio: ['ignore', output, 'inherit'],
    encoding: 'utf8',
    maxBuffer: 2 ** 26,
  });
  if (status !== 0) throw new Error(`saltern ${args[0]} failed.`);
  return stdout;
}

/** @param {string[]} args */
export function show(...args) {
  saltern(args, 'inherit');
}

/** @param {string[]} args */
export function capture(...args) {
  return saltern(args, 'pipe');
}

/** Repeats a command quietly until its JSON passes. @param {string[]} args @param {(data: any) => unknown} passes */
async function until(args, passes) {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(500)) {
    const { stdout } = spawnSync(process.execPath, [BIN, ...args, '--out', 'json'], {
      encoding: 'utf8',
      maxBuffer: 2 ** 26,
    });
    const data = stdout && JSON.parse(stdout);
    if (data && passes(data)) return data;
  }
  throw new Error(`The minion did not turn up in \`saltern ${args.join(' ')}\`.`);
}

/** Accepts the minion's key once it is pending, and waits until the minion answers. @param {string} id */
export async function admit(id) {
  const keys = await until(['key', '-L'], ({ minions, minions_pre }) => [...minions, ...minions_pre].includes(id));
  if (!keys.minions.includes(id)) show('key', '-y', '-a', id);
  await until(['exec', id, 'test.ping', '-t', '2'], (returns) => returns[id] === true);
}
