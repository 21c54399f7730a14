/** Installs what is missing into .tools. Plain Node, since it runs before any package is there. */
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { run } from './run.js';
import { hasProgram, onPath, ROOT, TOOLS, unfinishedMark } from './tool-paths.js';

/**
 * @typedef {object} Tool
 * @property {string} title
 * @property {string} tests What cannot be tested without it.
 * @property {string[]} [pip]
 * @property {string[]} [conda]
 * @property {import('./tool-paths.js').Program[]} [provides] Nothing is installed if the machine has these.
 */

/** By folder in .tools. @satisfies {Record<string, Tool>} */
export const CATALOGUE = {
  'salt-3008': {
    title: 'Salt 3008',
    tests: 'every test that runs Salt',
    pip: ['salt==3008.*', 'saltext.vault==1.8.*'],
  },
  'salt-3007': { title: 'Salt 3007', tests: 'the tests with a 3007 minion', pip: ['salt==3007.*'] },
  'salt-3006': { title: 'Salt 3006', tests: 'the tests with a 3006 minion', pip: ['salt==3006.*'] },
  'python-checks': {
    title: 'ruff and mypy',
    tests: 'the checks of Python code',
    pip: ['ruff==0.17.8', 'mypy==2.5.0', 'types-requests'],
  },
  'aws-checks': {
    title: 'cfn-lint and moto',
    tests: 'the template lint and the trial deployment',
    pip: ['cfn-lint==1.64.0', 'moto[server]==5.2.7'],
  },
  hashicorp: {
    title: 'Vault and Consul',
    tests: 'the tests with a real Vault or Consul',
    conda: ['vault', 'consul'],
    provides: ['vault', 'consul'],
  },
  'node-24': { title: 'Node 24', tests: 'the test of the Lambda bundles', conda: ['nodejs=24'], provides: ['node24'] },
};

/** @typedef {keyof typeof CATALOGUE} ToolName */

/** Salt's dependencies have wheels for these. */
const PYTHONS = ['python3.11', 'python3.10', 'python3.12', 'python3'];
const CONDAS = ['micromamba', 'mamba', 'conda'];

/**
 * Installs the npm packages and these tools side by side. Resolves to the tools that could not be had.
 * @param {ToolName[]} names @returns {Promise<{tool: Tool, reason: string}[]>}
 */
export async function install(names) {
  mkdirSync(TOOLS, { recursive: true });
  const attempts = names.map((name) =>
    installTool(name).then(
      () => [],
      (error) => [{ tool: CATALOGUE[name], reason: error.message }],
    ),
  );
  const [missing] = await Promise.all([Promise.all(attempts), installPackages()]);
  return missing.flat();
}

async function installPackages() {
  /** @param {string} file @returns {Record<string, {version: string, optional?: boolean}>} */
  const packagesOf = (file) => JSON.parse(textOf(join(ROOT, file)) ?? '{}').packages ?? {};
  // npm writes this file last.
  const installed = packagesOf('node_modules/.package-lock.json');
  const needed = Object.entries(packagesOf('package-lock.json')).filter(([path, { optional }]) => path && !optional);
  if (needed.every(([path, { version }]) => installed[path]?.version === version)) return;
  await announced('npm packages', () => run('npm', ['ci', '--include=dev', '--ignore-scripts']));
}

/** @param {ToolName} name */
async function installTool(name) {
  /** @type {Tool} */
  const tool = CATALOGUE[name];
  const folder = join(TOOLS, name);
  const mark = unfinishedMark(name);
  const receipt = join(folder, 'saltern-installed.txt');
  const wanted = (tool.pip ?? tool.conda ?? []).join('\n');

  while (isRunning(Number(textOf(mark)))) await sleep(1000);
  if (tool.provides && hasProgram(...tool.provides)) return;
  if (!existsSync(mark) && textOf(receipt) === wanted) return;

  // A virtual environment cannot be moved into place, so a mark beside it says that it is not whole.
  writeFileSync(mark, String(process.pid));
  try {
    rmSync(folder, { recursive: true, force: true });
    await announced(tool.title, () => (tool.pip ? withPip(folder, tool.pip) : withConda(folder, tool)));
    writeFileSync(receipt, wanted);
  } catch (error) {
    rmSync(folder, { recursive: true, force: true });
    throw error;
  } finally {
    rmSync(mark);
  }
}

/** @param {string} folder @param {string[]} packages */
async function withPip(folder, packages) {
  await run(await findPython(), ['-m', 'venv', folder]);
  // Python compiles what it imports anyway, and most of these files are never imported.
  await run(join(folder, 'bin/python'), [
    '-m',
    'pip',
    'install',
    '--disable-pip-version-check',
    '--no-compile',
    ...packages,
  ]);
}

async function findPython() {
  for (const python of process.env.PYTHON ? [process.env.PYTHON] : PYTHONS) {
    const probe = run(python, ['-c', 'import sys, ensurepip; assert sys.version_info >= (3, 10)']);
    if (await probe.then(() => true).catch(() => false)) return python;
  }
  throw new Error('found no Python 3.10 or later with venv. Install one (Debian: python3-venv), or name it in PYTHON');
}

/** @param {string} folder @param {Tool} tool */
async function withConda(folder, { title, conda = [] }) {
  const manager = CONDAS.find(onPath);
  if (!manager) throw new Error(`put ${title} on PATH, or install micromamba so that conda-forge can supply it`);
  await run(manager, ['create', '--yes', '--prefix', folder, '--override-channels', '-c', 'conda-forge', ...conda]);
}

/** @param {string} title @param {() => Promise<void>} work */
async function announced(title, work) {
  const start = Date.now();
  console.error(`Installing ${title}...`);
  await work();
  console.error(`Installed ${title} in ${Math.round((Date.now() - start) / 1000)} s`);
}

/** @param {string} path */
function textOf(path) {
  return existsSync(path) ? readFileSync(path, 'utf8') : undefined;
}

/** @param {number} pid */
function isRunning(pid) {
  try {
    return pid > 0 && pid !== process.pid && process.kill(pid, 0);
  } catch {
    return false;
  }
}
