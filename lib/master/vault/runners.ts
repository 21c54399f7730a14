/** The `peer_run` functions through which saltext-vault, Salt 3007 and Salt 3006 ask the master for a token. */
import type { PillarRequest } from '../../salt/pillar/index.ts';
import { truthy } from '../../salt/python/compare.ts';
import { type Dict, type Loose, toPlain, type Value } from '../../salt/value.ts';
import { noteSignOfLife } from '../consul/schedule.ts';
import { Refusal } from '../errors.ts';
import type { Master } from '../master.ts';
import { readMinionData } from '../minion-data/minion-data.ts';
import { findingsOf } from '../outbound/settings.ts';
import { SourceFailed, SourceUnavailable } from '../pillar/errors.ts';
import type { Runner, RunnerCall } from '../reactor/runner.ts';
import type { Sender } from '../requests/request.ts';
import { SECOND } from '../time.ts';
import type { TokenParams, VaultSettings } from './config.ts';
import { openVault, type Vault } from './connection.ts';
import { issueToken, issueWrappedToken, type Order } from './issue.ts';
import { drawsOn } from './names.ts';
import { tokenParams } from './schema.ts';

interface Asking {
  readonly vault: Vault;
  readonly sender: Sender;
  readonly args: RunnerCall['args'];
}

/** A minion does not ask for a token twice, so this waits longer than a pillar does. */
const PATIENCE_MS = 15 * SECOND;

/** `signature` is a constant that anyone who saw it once could repeat. The request's own proof stands in for it. */
function runner(more: string[], answer: (asking: Asking) => Promise<Loose>): Runner {
  return {
    parameters: ['minion_id', 'signature', 'impersonated_by_master', ...more],
    callers: ['minion'],
    async run(master: Master, { args, config, sender }: RunnerCall): Promise<Loose> {
      try {
        if (!sender || args.get('minion_id') !== sender.id || truthy(args.get('impersonated_by_master') ?? false)) {
          throw new Refusal('a minion may ask only for a token of its own');
        }
        const vault = openVault(master, config);
        if (!vault) throw new Refusal('the master config has no vault: block');
        if (vault.settings.issue.blockMinions) throw new Refusal('vault:issue:block_minion_requests is set');
        await noteSignOfLife(master, config, sender);
        return await answer({ vault, sender, args });
      } catch (error) {
        if (!(error instanceof Refusal || error instanceof SourceFailed || error instanceof SourceUnavailable))
          throw error;
        master.log.warn('no Vault token for a minion', { minion: sender?.id, cause: error.name });
        return { error: error.message };
      }
    },
  };
}

async function orderOf({ vault, sender }: Asking, wishes: unknown): Promise<Order> {
  const { master, settings } = vault;
  const { id, incarnation } = sender;
  const needsPillar = drawsOn('pillar', settings);
  const [data] = needsPillar || drawsOn('grains', settings) ? await readMinionData(master, [id]) : [];
  const grains = data?.grains ?? new Map([['id', id]]);
  const pillar = needsPillar
    ? await pillarOf(master, { id, grains, saltenv: data?.saltenv, pillarenv: data?.pillarenv })
    : new Map();
  return { subject: { id, grains, pillar }, params: paramsOf(settings, wishes), incarnation, patienceMs: PATIENCE_MS };
}

/** Rendered afresh, so that a role taken away in a push is gone from the next token. */
async function pillarOf(master: Master, request: PillarRequest): Promise<Dict> {
  const { id } = request;
  const { renderPillar } = await import('../pillar/render.ts');
  const { PillarFault } = await import('../../salt/pillar/index.ts');
  return renderPillar(master, request, { skipVault: true }).catch((error) => {
    // Its text may quote data that is meant for another minion.
    if (!(error instanceof PillarFault)) throw error;
    throw new Refusal(
      `the pillar that gives ${id} its policies does not render. For the cause, run: saltern pillar ${id}`,
    );
  });
}

function paramsOf({ issue }: VaultSettings, wishes: unknown): TokenParams {
  if (!issue.allowOverride || !wishes) return issue.params;
  const parsed = tokenParams.strip().safeParse(wishes);
  if (!parsed.success)
    throw new Refusal(
      findingsOf(parsed.error, ['issue_params'])
        .map((f) => f.message)
        .join('; '),
    );
  return { ...issue.params, ...Object.fromEntries(Object.entries(parsed.data).filter(([, wish]) => wish != null)) };
}

function serverOf({ url, namespace, minion }: VaultSettings): Loose {
  const url_alts = minion.urlAlts.length > 0 ? [...new Set([url, ...minion.urlAlts])] : undefined;
  return { url, verify: minion.verify, namespace: namespace ?? null, url_alts };
}

async function plainToken(vault: Vault, order: Order) {
  const { auth, pass } = await issueToken(vault, order);
  const creation_time = Math.floor(pass.issuedAt / SECOND);
  const { client_token, renewable, lease_duration, num_uses = order.params.num_uses ?? 0 } = auth;
  return {
    client_token,
    renewable,
    lease_duration,
    num_uses,
    creation_time,
    expire_time: creation_time + lease_duration,
  };
}

async function getConfig(asking: Asking, wishes: unknown): Promise<Loose> {
  const { vault, args } = asking;
  const { minion, issue } = vault.settings;
  const auth = { method: 'token', token_lifecycle: minion.tokenLifecycle };
  const config = {
    auth,
    cache: minion.cache,
    client: minion.client,
    server: serverOf(vault.settings),
    wrap_info_nested: [],
  };
  if (truthy(args.get('config_only') ?? false)) return config;
  const order = await orderOf(asking, wishes);
  if (!issue.wrapSeconds) return { ...config, auth: { ...auth, token: await plainToken(vault, order) } };
  return {
    ...config,
    auth: { ...auth, token: { wrap_info: await issueWrappedToken(vault, order) } },
    wrap_info_nested: ['auth:token'],
    misc_data: { 'token:num_uses': order.params.num_uses },
  };
}

function plain(value: Value | undefined): unknown {
  return toPlain(value ?? null);
}

/** A minion that cached a stock master's AppRole config drops it on this answer, and asks for a token. */
const noAppRoles = runner(['issue_params'], async () => ({ error: 'Saltern issues only tokens', expire_cache: true }));

export const VAULT_RUNNERS: Record<string, Runner> = {
  'vault.get_config': runner(['issue_params', 'config_only'], (asking) =>
    getConfig(asking, plain(asking.args.get('issue_params'))),
  ),

  'vault.generate_new_token': runner(['issue_params'], async (asking) => {
    const { vault, args } = asking;
    const order = await orderOf(asking, plain(args.get('issue_params')));
    const server = serverOf(vault.settings);
    if (!vault.settings.issue.wrapSeconds) return { server, auth: await plainToken(vault, order) };
    const wrap_info = await issueWrappedToken(vault, order);
    return { server, auth: {}, wrap_info, misc_data: { num_uses: order.params.num_uses } };
  }),

  'vault.generate_token': runner(['ttl', 'uses', 'upgrade_request'], async (asking) => {
    const { vault, args } = asking;
    const wishes = { explicit_max_ttl: plain(args.get('ttl')), num_uses: plain(args.get('uses')) };
    if (truthy(args.get('upgrade_request') ?? false)) return getConfig(asking, wishes);
    const token = await plainToken(vault, await orderOf(asking, wishes));
    const { url, namespace, minion } = vault.settings;
    return {
      token: token.client_token,
      lease_duration: token.lease_duration,
      renewable: token.renewable,
      issued: token.creation_time,
      uses: token.num_uses,
      url,
      verify: minion.verify,
      namespace: namespace ?? null,
      token_backend: minion.cache.backend ?? 'session',
    };
  }),

  'vault.generate_secret_id': noAppRoles,
  'vault.get_role_id': noAppRoles,
};
