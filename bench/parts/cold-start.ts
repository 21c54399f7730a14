/** How long a fresh Node takes to load each function's bundle, and in how much memory. */
import { spawnSync } from 'node:child_process';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { SPECS } from '../../lib/manifest.ts';
import { median, type Options, say, scaled } from '../rig/measure.ts';
import { NODE, PACKAGE } from '../rig/package.ts';

const REPORT =
  "console.log(/VmHWM:\\s+(\\d+)/.exec(process.getBuiltinModule('fs').readFileSync('/proc/self/status'))[1])";

function start(code: string): { ms: number; memoryMb: number } {
  const before = performance.now();
  const { status, stdout, stderr } = spawnSync(NODE, ['--input-type=module', '-e', `${code};${REPORT}`], { env: {} });
  if (status !== 0) throw new Error(`${code} failed: ${stderr}`);
  return { ms: performance.now() - before, memoryMb: Number(stdout) / 1024 };
}

export async function coldStart(options: Options) {
  say('cold-start');
  const runs = scaled(9, options);
  const bare: number[] = [];
  const functions = SPECS.map(([name]) => {
    const folder = join(PACKAGE, 'dist/functions', name);
    const loads = Array.from({ length: runs }, () => {
      bare.push(start('').ms);
      return start(`await import(${JSON.stringify(join(folder, 'index.mjs'))})`);
    });
    const files = readdirSync(folder).filter((file) => file.endsWith('.mjs'));
    return {
      name,
      kilobytes: files.reduce((sum, file) => sum + statSync(join(folder, file)).size / 1024, 0),
      overBareMs: median(loads.map(({ ms }) => ms)) - median(bare.slice(-runs)),
      memoryMb: median(loads.map(({ memoryMb }) => memoryMb)),
    };
  });
  return { runs, bareMs: median(bare), functions };
}
