/** Renders a minion's pillar from the current release, with the master's own reach into Vault, the mine and HTTP. */

import { TemplateFault } from '../../salt/jinja/index.ts';
import type { PillarRequest } from '../../salt/pillar/index.ts';
import type { Sources } from '../../salt/render/index.ts';
import type { Dict } from '../../salt/value.ts';
import { Refusal } from '../errors.ts';
import type { Master } from '../master.ts';
import { queryMine } from '../mine/query.ts';
import { readCredential } from '../releases/credentials.ts';
import { currentRelease } from '../releases/current.ts';
import { vaultSource } from '../vault/pillar.ts';
import type { ExternalSpec } from './config.ts';
import { fetchHttpJson, invokeLambda, mergeSecrets } from './external.ts';
import { sendAllowed } from './http.ts';
import { compileRelease } from './release.ts';

/**
 * Throws a `PillarFault`, `SourceUnavailable` or `SourceFailed`. `skipVault` leaves the vault ext_pillars out, for
 * working out the policies that reading them needs.
 */
export async function renderPillar(master: Master, given: PillarRequest, { skipVault = false } = {}): Promise<Dict> {
  const request = { ...given, grains: new Map(given.grains).set('id', given.id) };
  const release = await currentRelease(master);
  const { config } = release;
  const ownPillar = () => renderPillar(master, { ...request, override: undefined }, { skipVault: true });
  const vault = vaultSource(master, request, skipVault ? undefined : ownPillar);

  const sources: Sources = {
    vault: (name, args, kwargs, pillar) => vault.call(name, args, kwargs, pillar),
    http: (call) => sendAllowed(master, call, config.pillar.httpHosts),
    gpgKeys: () => Promise.all(config.gpgKeys.map((name) => readCredential(master, name))),
    mine: (query) =>
      queryMine(master, config, { id: request.id, grains: request.grains }, query).catch((error) => {
        throw error instanceof Refusal ? new TemplateFault(error.message) : error;
      }),
  };
  async function external(spec: ExternalSpec, pillar: Dict): Promise<Dict> {
    if (spec.type === 'http_json') return fetchHttpJson(master, spec, request);
    if (spec.type === 'lambda') return invokeLambda(master, spec, request, pillar);
    return skipVault ? new Map() : mergeSecrets(await vault.secrets(spec, pillar), spec, config.pillar.settings);
  }
  return compileRelease(release, request, { sources, external });
}
