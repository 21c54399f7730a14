/** Builds dist/: the command, one bundle a function, and the construct with its types. */
import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync, statSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { run } from './run.js';
import { ROOT, TOOLS } from './tool-paths.js';

/**
 * Importing one of Node's own modules loads all that it exports lazily, such as the whole of `fetch` for `node:http`.
 * Asking `process` for it does not, which shortens every command and cold start.
 * @type {import('esbuild').Plugin}
 */
const LAZY_BUILTINS = {
  name: 'lazy-builtins',
  setup(bundler) {
    bundler.onResolve({ filter: /^[\w:/]+$/ }, ({ path, kind }) =>
      kind === 'import-statement' && isBuiltin(path) ? { path, namespace: 'builtin' } : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: 'builtin' }, ({ path }) => ({
      contents: `module.exports = process.getBuiltinModule('${path}');`,
    }));
  },
};

/** @type {import('esbuild').BuildOptions} */
const COMMON = {
  absWorkingDir: ROOT,
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  // ES modules shake better than the CommonJS that packages offer Node first.
  mainFields: ['module', 'main'],
  banner: {
    js: "import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);",
  },
  plugins: [LAZY_BUILTINS],
  logLevel: 'error',
};

/** The local stack's emulators load native code, or their own files by name. */
const EMULATORS = ['dynalite', 'fauxqs', 'level', 'light-my-request'];

/** @param {string} dist @param {import('esbuild').BuildOptions} overrides */
export async function buildAll(dist, overrides = {}) {
  const common = { ...COMMON, minify: true, ...overrides };
  await Promise.all([
    build({ ...common, entryPoints: ['lib/cli/main.ts'], outdir: join(dist, 'cli'), external: EMULATORS }),
    build({
      ...common,
      entryPoints: { index: 'lib/index.ts', app: 'lib/infra/app.ts' },
      outdir: join(dist, 'construct'),
      packages: 'external',
      minify: false,
      banner: {},
      plugins: [],
    }),
    // One build each: a function's folder is its whole Lambda package.
    ...readdirSync(join(ROOT, 'functions')).map((file) =>
      build({
        ...common,
        entryPoints: { index: `functions/${file}` },
        outdir: join(dist, 'functions', basename(file, '.ts')),
        outExtension: { '.js': '.mjs' },
      }),
    ),
  ]);

  // What the command installs on other hosts, beside the code that reads it.
  for (const folder of ['lib/link/connector', 'lib/link/relay']) {
    cpSync(join(ROOT, folder), join(dist, 'cli'), {
      recursive: true,
      filter: (path) => (statSync(path).isDirectory() ? !path.endsWith('__pycache__') : !path.endsWith('.ts')),
    });
  }
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  // Built aside and moved into place, since a running `saltern local` loads its code as it needs it.
  mkdirSync(TOOLS, { recursive: true });
  const work = mkdtempSync(join(TOOLS, 'build-'));
  const [dist, fresh] = [join(ROOT, 'dist'), join(work, 'dist')];
  try {
    const types = ['--project', 'scripts/tsconfig.types.json', '--outDir', join(fresh, 'types')];
    await Promise.all([buildAll(fresh), run(join(ROOT, 'node_modules/.bin/tsc'), types)]);
    if (existsSync(dist)) renameSync(dist, join(work, 'old'));
    renameSync(fresh, dist);
  } finally {
    rmSync(work, { recursive: true, force: true });
  }
}
