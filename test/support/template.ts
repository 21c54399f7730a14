import { readFileSync } from 'node:fs';
import { join } from 'node:path';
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
