import { spawn } from 'node:child_process';
import { ROOT } from './tool-paths.js';

/**
 * Runs a program to its end. Its output is shown with `show`, and otherwise kept for the error.
 * @param {string} command @param {string[]} args @param {{show?: boolean, env?: NodeJS.ProcessEnv}} options
 * @returns {Promise<void>}
 */
export function run(command, args, { show = false, env = {} } = {}) {
  return new Promise((resolve, reject) => {
    const stdio = show ? 'inherit' : 'pipe';
    const child = spawn(command, args, { cwd: ROOT, env: { ...process.env, ...env }, stdio: ['ignore', stdio, stdio] });
    let output = '';
    for (const stream of [child.stdout, child.stderr]) stream?.on('data', (chunk) => (output += chunk));
    child.on('error', (error) => reject(new Error(`cannot run ${command}: ${error.message}`)));
    child.on('close', (status, signal) => {
      if (status === 0) return resolve();
      const lastLines = output.trimEnd().split('\n').slice(-60).join('\n');
      reject(
        new Error(`${[command, ...args].join(' ')} ended with ${signal ?? `status ${status}`}\n${lastLines}`.trim()),
      );
    });
  });
}
