/** A minion's pillar, rendered from a draft with no master. */
import type { ExternalSpec } from '../../master/pillar/config.ts';
import { compileRelease } from '../../master/pillar/release.ts';
import { PillarFault } from '../../salt/pillar/index.ts';
import { parseJson } from '../../salt/python/json.ts';
import { SourceError } from '../../salt/source-error.ts';
import { type Dict, isDict, type Value } from '../../salt/value.ts';
import { parseYaml } from '../../salt/yaml/index.ts';
import type { Finding } from './findings.ts';
import type { Draft } from './read.ts';
import { readText } from './text.ts';

/** Takes a grains file, or what `grains.items` printed as JSON or YAML, from `salt` or `salt-call`. */
export async function readGrains(path: string, id: string): Promise<Dict> {
  const grains = parseData(await readText(path), path) ?? new Map();
  if (!isDict(grains)) throw new SourceError('a grains file holds `name: value` lines, or a JSON object', path);
  const wrapped = grains.get(id) ?? (grains.size === 1 ? grains.get('local') : undefined);
  return isDict(wrapped) ? wrapped : grains;
}

function parseData(text: string, file: string): Value {
  try {
    return parseJson(text);
  } catch {
    return parseYaml(text, file);
  }
}

export async function previewPillar(
  { release, credentials }: Draft,
  id: string,
  grains: Dict,
): Promise<{ pillar?: Dict; findings: Finding[] }> {
  const findings: Finding[] = [];
  const external = async ({ type }: ExternalSpec): Promise<Dict> => {
    const message = `the ext_pillar ${type} is left out, since check calls no service; \`saltern pillar ${id}\` includes it`;
    findings.push({ level: 'warning', file: 'ext_pillar', message });
    return new Map();
  };
  const gpgKeys = async (): Promise<string[]> => release.config.gpgKeys.map((name) => credentials.get(name) as string);
  try {
    return { pillar: await compileRelease(release, { id, grains }, { sources: { gpgKeys }, external }), findings };
  } catch (error) {
    if (!(error instanceof PillarFault)) throw error;
    const errors = error.errors.map(
      ({ file, line, reason }): Finding => ({ level: 'error', file, line, message: reason }),
    );
    return { findings: [...findings, ...errors] };
  }
}
