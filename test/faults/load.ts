/**
 * The simulation runs from a bundle. There a lazy import takes no real time, which a seed could not replay, and a guard
 * can be taken out of the source on its way in, so that the product needs no switch for it.
 */
import { mkdir, mkdtemp, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { build, type Plugin } from 'esbuild';
import type { Guard } from './guards.ts';
import type { simulator } from './simulate.ts';

const near = (path: string) => fileURLToPath(new URL(path, import.meta.url));

function removing({ file, text, without }: Guard): Plugin {
  return {
    name: 'remove a guard',
    setup: (bundler) =>
      bundler.onLoad({ filter: RegExp(`lib/${file}$`) }, async ({ path }) => {
        const source = await readFile(path, 'utf8');
        const contents = source.replace(text, without);
        if (contents === source) throw new Error(`${file} no longer has the guard ${text}`);
        return { contents, loader: 'ts' };
      }),
  };
}

export async function loadSimulation(guard?: Guard): ReturnType<typeof simulator> {
  // From here the bundle finds the packages.
  const cache = near('../../node_modules/.cache');
  await mkdir(cache, { recursive: true });
  const folder = await mkdtemp(join(cache, 'saltern-faults-'));
  const outfile = join(folder, 'simulate.mjs');
  try {
    await build({
      entryPoints: [near('simulate.ts')],
      outfile,
      bundle: true,
      packages: 'external',
      platform: 'node',
      format: 'esm',
      logLevel: 'error',
      plugins: guard ? [removing(guard)] : [],
    });
    return await (await import(pathToFileURL(outfile).href)).simulator(near('estate'));
  } finally {
    await rm(folder, { recursive: true });
  }
}
