import { cpSync, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { ROOT } from '../../scripts/tool-paths.js';
import { textOf } from './processes.ts';
import { waitFor } from './wait.ts';

const unwritten = {
  name: 'unwritten',
  setup(build) {
    build.onResolve({ filter: /^(\.|lib\/).*\.ts$/ }, ({ path, resolveDir }) =>
      existsSync(resolve(resolveDir, path)) ? undefined : { path: resolve(resolveDir, path), namespace: 'unwritten' },
    );
    build.onLoad({ filter: /./, namespace: 'unwritten' }, ({ path }) => ({
      contents: `console.error(${JSON.stringify(`${path} does not exist`)}); module.exports = { register() {} };`,
    }));
  },
};

/** The package as this run built it, not minified, so that a stack trace can be read. Outside vitest, the checkout. */
export async function builtPackage() {
  if (!process.env.SALTERN_TEST_RUN) return ROOT;
  return oncePerRun('package', async (folder) => {
    for (const name of ['bin', 'package.json']) cpSync(join(ROOT, name), join(folder, name), { recursive: true });
    const { buildAll } = await import('../../scripts/build.js');
    await buildAll(join(folder, 'dist'), { minify: false, logLevel: 'silent', plugins: [unwritten] });
  });
}

/** The first test file that asks fills the folder, and the others wait for it. */
export async function oncePerRun(name: string, fill: (folder: string) => Promise<unknown>) {
  const folder = join(process.env.SALTERN_TEST_RUN, name);
  const outcome = `${folder}.outcome`;
  if (mkdirSync(folder, { recursive: true })) writeFileSync(outcome, await fill(folder).then(() => 'done', String));
  const text = await waitFor(() => textOf(outcome), { timeout: 170_000, interval: 50 });
  if (text !== 'done') throw new Error(text);
  return folder;
}
