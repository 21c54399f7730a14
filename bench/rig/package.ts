/** The package under measurement: built as it is published, but aside, and with source maps for the profiles. */
import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { buildAll } from '../../scripts/build.js';
import { program, ROOT, TOOLS } from '../../scripts/tool-paths.js';

/** Lambda's runtime. */
export const NODE = program('node24');

export const PACKAGE = mkdtempSync(join(TOOLS, 'bench-'));
process.on('exit', () => rmSync(PACKAGE, { recursive: true, force: true }));

export async function buildPackage(): Promise<void> {
  for (const name of ['bin', 'package.json']) cpSync(join(ROOT, name), join(PACKAGE, name), { recursive: true });
  await buildAll(join(PACKAGE, 'dist'), { sourcemap: 'external' });
  await build({
    absWorkingDir: ROOT,
    entryPoints: ['bench/rig/probe.ts', 'bench/rig/handler-host.ts'],
    outdir: join(PACKAGE, 'rig'),
    bundle: true,
    format: 'esm',
    platform: 'node',
  });
}
