import { cpSync, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { buildAll } from '../../scripts/build.js';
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

/**
 * The package as this run built it: the first test file that asks builds it, and the others wait.
 * It is not minified, so that a stack trace can be read. Outside vitest it is the checkout.
 */
export async function builtPackage() {
  const run = process.env.SALTERN_TEST_RUN;
  if (!run) return ROOT;
  const folder = join(run, 'package');
  const outcome = join(run, 'build-outcome');
  if (claim(folder)) {
    for (const name of ['bin', 'package.json']) cpSync(join(ROOT, name), join(folder, name), { recursive: true });
    const building = buildAll(join(folder, 'dist'), { minify: false, logLevel: 'silent', plugins: [unwritten] });
    writeFileSync(outcome, await building.then(() => 'built', String));
  }
  const text = await waitFor(() => textOf(outcome), { timeout: 120_000, interval: 50 });
  if (text !== 'built') throw new Error(text);
  return folder;
}

function claim(folder: string) {
  try {
    mkdirSync(folder);
    return true;
  } catch {
    return false;
  }
}
