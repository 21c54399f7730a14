/** The ext_pillars that ask another service. Where Salt would log a failure and go on with no data, these throw. */
import { merge } from '../../salt/merge.ts';
import { formatJson } from '../../salt/output/json.ts';
import type { PillarRequest, PillarSettings } from '../../salt/pillar/index.ts';
import { truthy } from '../../salt/python/compare.ts';
import { parseJson } from '../../salt/python/json.ts';
import { str } from '../../salt/python/text.ts';
import { basicAuthorization } from '../../salt/render/functions/remote.ts';
import { traverse } from '../../salt/traverse.ts';
import { type Dict, isDict, type Value } from '../../salt/value.ts';
import { type Master, messageOf } from '../master.ts';
import { readCredential } from '../releases/credentials.ts';
import { SECOND } from '../time.ts';
import type { VaultPillarSpec } from '../vault/config.ts';
import type { HttpJsonSpec, LambdaSpec } from './config.ts';
import { SourceFailed, SourceUnavailable } from './errors.ts';
import { send } from './http.ts';

const LAMBDA_TIMEOUT_MS = 10 * SECOND;

export async function fetchHttpJson(master: Master, spec: HttpJsonSpec, minion: PillarRequest): Promise<Dict> {
  const source = `http_json at ${new URL(spec.url).origin}`;
  const missing = (what: string): Dict => {
    if (spec.ignore_missing) return new Map();
    throw new SourceFailed(`${source} ${what}. If that means "no data for this minion", set ignore_missing: True`);
  };

  let absentGrain: string | undefined;
  const url = spec.url.replace(spec.with_grains ? /%s|<(.*?)>/g : /%s()/g, (_, grain?: string) => {
    const value = grain ? (traverse(minion.grains, grain) ?? null) : minion.id;
    if (!truthy(value)) absentGrain = grain;
    if (/^\.\.?$/.test(str(value))) throw new SourceFailed(`${source}: '${str(value)}' cannot be part of an address`);
    return encodeURIComponent(str(value));
  });
  if (absentGrain) return missing(`needs the grain '${absentGrain}', which this minion lacks`);

  const headers: Record<string, string> = {};
  for (const [name, credential] of Object.entries(spec.header_dict ?? {})) {
    headers[name] = await readCredential(master, credential);
  }
  if (spec.username) {
    const password = spec.password ? await readCredential(master, spec.password) : '';
    headers.authorization = basicAuthorization(spec.username, password);
  }
  const { status, body } = await send(master, { url, method: 'GET', headers });
  if (status === 404) return missing('answered 404');
  if (status >= 400) throw new SourceFailed(`${source} answered ${status}`);
  return pillarOf(new TextDecoder().decode(body), spec.namespace, source);
}

export async function invokeLambda(
  master: Master,
  spec: LambdaSpec,
  minion: PillarRequest,
  pillar: Dict,
): Promise<Dict> {
  const source = `the lambda ext_pillar ${spec.function}`;
  const event = formatJson({ id: minion.id, grains: minion.grains, pillar });
  const { failed, payload } = await master.functions
    .invoke(spec.function, event, AbortSignal.timeout(LAMBDA_TIMEOUT_MS))
    .catch((cause: Error) => {
      const lasting = /AccessDenied|NotFound|TooLarge|Validation|InvalidParameter/.test(cause.name);
      throw new (lasting ? SourceFailed : SourceUnavailable)(`${source} cannot be called: ${cause.name}`, { cause });
    });
  // What it threw may quote the pillar.
  if (failed) throw new SourceUnavailable(`${source} failed; its own log says why`);
  return pillarOf(payload, spec.namespace, source);
}

/** `secrets` are those of each path that the entry's pattern gave. */
export function mergeSecrets(secrets: readonly Dict[], spec: VaultPillarSpec, settings: PillarSettings): Dict {
  const { mergeStrategy = settings.pillar_source_merging_strategy, mergeLists = settings.pillar_merge_lists } = spec;
  const merged = secrets.reduce((all, secret) => merge(all, secret, mergeStrategy, mergeLists), new Map());
  return spec.nestingKey === undefined ? merged : new Map([[spec.nestingKey, merged]]);
}

function pillarOf(json: string, namespace: string | null | undefined, source: string): Dict {
  let value: Value;
  try {
    value = parseJson(json);
  } catch (error) {
    throw new SourceFailed(`${source} gave ${messageOf(error)}`);
  }
  if (namespace) return new Map([[namespace, value]]);
  if (!isDict(value)) throw new SourceFailed(`${source} must give a JSON object, or have a namespace`);
  return value;
}
