import { cpSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../../scripts/tool-paths.js';
import { textOf } from './processes.ts';
import { waitFor } from './wait.ts';

/** The package as this run built it, not minified, so that a stack trace can be read. Outside vitest, the checkout. */
export async function builtPackage() {
  if (!process.env.SALTERN_TEST_RUN) return ROOT;
  return oncePerRun('package', async (folder) => {
    for (const name of ['bin', 'package.json']) cpSync(join(ROOT, name), join(folder, name), { recursive: true });
    const { buildAll } = await import('../../scripts/build.js');
    await buildAll(join(folder, 'dist'), { minify: false, logLevel: 'silent' });
  });
}

/** The first test file that asks fills the folder, and the others wait for it. */
export async function oncePerRun(name: string, fill: (folder: string) => Promise<unknown>) {
  const folder = join(process.env.SALTERN_TEST_RUN as string, name);
  const outcome = `${folder}.outcome`;
  if (mkdirSync(folder, { recursive: true })) writeFileSync(outcome, await fill(folder).then(() => 'done', String));
  const text = await waitFor(() => textOf(outcome), { timeout: 170_000, interval: 50 });
  if (text !== 'done') throw new Error(text);
  return folder;
}
