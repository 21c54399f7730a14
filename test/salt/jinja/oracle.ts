import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { UnsupportedError } from '../../../lib/salt/jinja/index.ts';
import { SourceError } from '../../../lib/salt/source-error.ts';
import { saltBin } from '../../support/tools.ts';
import { FILES, render, VARIABLES } from './render.ts';

function bySaltern({ source, options }) {
  try {
    // Salt's renderer puts back the final newline that Jinja drops.
    return { text: render(source, { options }) + (source.endsWith('\n') ? '\n' : '') };
  } catch (error) {
    if (!(error instanceof SourceError)) return { crash: error.stack };
    return { error: error.message, byName: error instanceof UnsupportedError };
  }
}

function verdictOf(salt, saltern) {
  if ('text' in saltern) return salt.text === saltern.text ? 'same' : 'differs';
  if ('crash' in saltern) return 'differs';
  if ('error' in salt) return 'both refuse';
  return saltern.byName ? 'refused by name' : 'stricter';
}

/** Renders every case with Saltern, and with the installed Salt in one process. */
export function compareWithSalt(cases) {
  const request = {
    files: FILES,
    variables: VARIABLES,
    cases: cases.map(({ source, options = {} }) => ({
      source,
      env: { trim_blocks: options.trimBlocks ?? false, lstrip_blocks: options.lstripBlocks ?? false },
    })),
  };
  const answer = execFileSync(saltBin('python'), [fileURLToPath(new URL('oracle.py', import.meta.url))], {
    input: JSON.stringify(request),
    env: { ...process.env, TZ: 'UTC' },
    timeout: 100_000,
    maxBuffer: 2 ** 28,
  });
  return JSON.parse(answer.toString()).map((salt, index) => {
    const saltern = bySaltern(cases[index]);
    return { ...cases[index], salt, saltern, verdict: verdictOf(salt, saltern) };
  });
}
