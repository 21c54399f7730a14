import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { replaceFile } from '../../lib/local/files.ts';
import { TOOLS } from '../../scripts/tool-paths.js';
import { builtPackage, oncePerRun } from './build.ts';
import { run, succeeded } from './processes.ts';

export const TEMPLATE = 'Saltern.template.json';

/** Runs the default app with these settings, as the `cdk` command would. */
export async function synthesize(outdir: string, settings: object = {}) {
  const context = Object.entries(settings).map(([key, value]) => [`saltern:${key}`, value]);
  const env = { CDK_OUTDIR: outdir, CDK_CONTEXT_JSON: JSON.stringify(Object.fromEntries(context)) };
  return run(process.execPath, [join(await builtPackage(), 'dist/construct/app.js')], { env });
}

/** The cloud assembly of the default app with no settings. */
export function defaultAssembly() {
  return oncePerRun('cdk.out', (folder) => succeeded(synthesize(folder)));
}

export function readTemplate(assembly: string) {
  return JSON.parse(readFileSync(join(assembly, TEMPLATE), 'utf8'));
}

/** Good for its roles, not its assets: it is kept between runs for as long as the construct does not change. */
export async function rolesTemplate() {
  const construct = join(await builtPackage(), 'dist/construct');
  const hash = createHash('sha256');
  for (const file of readdirSync(construct)) hash.update(readFileSync(join(construct, file)));
  const kept = join(TOOLS, `roles-${hash.digest('hex').slice(0, 16)}.json`);
  if (!existsSync(kept)) await replaceFile(kept, readFileSync(join(await defaultAssembly(), TEMPLATE)));
  return JSON.parse(readFileSync(kept, 'utf8'));
}
