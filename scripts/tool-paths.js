/** Where the real programs that the demo, the tests and the benchmarks run are found. */
import { existsSync } from 'node:fs';
import { delimiter, join, relative, sep } from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('..', import.meta.url));
export const TOOLS = join(ROOT, '.tools');
export const SALT_LINES = /** @type {const} */ (['3006', '3007', '3008']);

/** Each program's folder in .tools. */
const FOLDERS = {
  vault: 'hashicorp',
  consul: 'hashicorp',
  node24: 'node-24',
  ruff: 'python-checks',
  mypy: 'python-checks',
  'cfn-lint': 'aws-checks',
  moto_server: 'aws-checks',
};
const ALSO_ON_PATH = ['vault', 'consul'];

/** @typedef {keyof typeof FOLDERS} Program */
/** @typedef {(typeof SALT_LINES)[number]} SaltLine */

/** While this file exists, the tool's folder is being filled, or its installation was cut short. @param {string} folder */
export function unfinishedMark(folder) {
  return join(TOOLS, `${folder}.unfinished`);
}

/** @param {string} path */
function isWhole(path) {
  const [folder = ''] = relative(TOOLS, path).split(sep);
  return existsSync(path) && !existsSync(unfinishedMark(folder));
}

/** @param {string} name */
export function onPath(name) {
  return (process.env.PATH ?? '')
    .split(delimiter)
    .map((folder) => join(folder, name))
    .find((path) => existsSync(path));
}

/** @param {Program} name */
export function program(name) {
  if (name === 'node24' && process.versions.node.startsWith('24.')) return process.execPath;
  const installed = join(TOOLS, FOLDERS[name], 'bin', name === 'node24' ? 'node' : name);
  return (ALSO_ON_PATH.includes(name) && onPath(name)) || installed;
}

/** For `describe.skipIf`. `npm test` names what is missing, and under CI fails. @param {Program[]} names */
export function hasProgram(...names) {
  return names.every((name) => isWhole(program(name)));
}

/** @param {string} name `python`, `salt-minion`, `salt-call`, ... @param {SaltLine} line */
export function saltBin(name, line = '3008') {
  return join(TOOLS, `salt-${line}`, 'bin', name);
}

/** @param {SaltLine} line */
export function hasSalt(line = '3008') {
  return isWhole(saltBin('salt-minion', line));
}
