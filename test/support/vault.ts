/** A real Vault on loopback, in memory, with KV 2 at `secret/`, KV 1 at `kv1/`, and an AppRole for Saltern. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { jsonOf, send } from '../../lib/master/outbound/http.ts';
import { freePort } from './processes.ts';
import { startService } from './service.ts';

/** The least that docs/vault.md asks for. */
export const SALTERN_POLICY = `
path "auth/token/create/salt-minion" { capabilities = ["update"] }
path "auth/token/revoke-accessor"    { capabilities = ["update"] }`;

export type TestVault = Awaited<ReturnType<typeof startVault>>;

export async function startVault({ tls = false } = {}) {
  const port = await freePort();
  const url = `${tls ? 'https' : 'http'}://127.0.0.1:${port}`;
  const rootToken = 'root-token';

  const api = async (method, path, json?, { token = rootToken, base = url } = {}) => {
    const answer = await send({ method, base, path, json, headers: { 'X-Vault-Token': token }, trust: false });
    if (answer.status >= 400) throw new Error(`${method} ${path}: ${answer.status} ${answer.body}`);
    return jsonOf(answer);
  };
  const service = await startService(
    'vault',
    (dir) => {
      const mode = tls ? ['-dev-tls', `-dev-tls-cert-dir=${dir}`] : ['-dev'];
      return [
        'server',
        ...mode,
        '-dev-no-store-token',
        `-dev-root-token-id=${rootToken}`,
        `-dev-listen-address=127.0.0.1:${port}`,
      ];
    },
    () => api('POST', 'secret/data/ready', { data: {} }),
  );

  const policy = (name: string, text: string) => api('PUT', `sys/policies/acl/${name}`, { policy: text });
  /** Makes an AppRole with Saltern's policy, and gives the `auth:` block for it. */
  const appRole = async (name: string, settings = {}) => {
    const role = `auth/approle/role/${name}`;
    await api('POST', role, { token_policies: ['saltern'], token_ttl: '1h', ...settings });
    const { role_id } = (await api('GET', `${role}/role-id`)).data;
    const { secret_id } = (await api('POST', `${role}/secret-id`, {})).data;
    return { method: 'approle', role_id, secret_id };
  };
  await api('POST', 'sys/mounts/kv1', { type: 'kv' });
  await api('POST', 'sys/auth/approle', { type: 'approle' });
  await api('POST', 'auth/token/roles/salt-minion', { allowed_policies_glob: ['saltstack/*'], orphan: true });
  await policy('saltern', SALTERN_POLICY);
  const auth = await appRole('saltern');

  return {
    url,
    rootToken,
    api,
    policy,
    appRole,
    auth,
    /** A `vault:` block for this Vault, which `base` may put behind a proxy. */
    block: (base = url, more = {}) => ({
      server: { url: base },
      auth,
      issue: { token: { role_name: 'salt-minion' } },
      ...more,
    }),
    ca: () => readFileSync(join(service.dir, 'vault-ca.pem'), 'utf8'),
    /** A policy that may read these paths. */
    allow: (name: string, ...paths: string[]) =>
      policy(name, paths.map((path) => `path "${path}" { capabilities = ["read", "list"] }`).join('\n')),
    /** `base` sends the write through a proxy. */
    write: (path: string, data, base = url) =>
      path.startsWith('secret/')
        ? api('POST', path.replace('/', '/data/'), { data }, { base })
        : api('POST', path, data, { base }),
    /** What Vault knows of the live tokens that were issued for a minion. */
    async tokensOf(minion: string) {
      const headers = { 'X-Vault-Token': rootToken };
      const listed = await send({
        method: 'GET',
        base: url,
        path: 'auth/token/accessors',
        query: { list: 'true' },
        headers,
        trust: false,
      });
      const lookUp = (accessor) => api('POST', 'auth/token/lookup-accessor', { accessor }).catch(() => undefined);
      const tokens = await Promise.all(jsonOf(listed).data.keys.map(lookUp));
      return tokens.map((token) => token?.data).filter((token) => token?.meta?.['saltstack-minion'] === minion);
    },
    seal: () => api('PUT', 'sys/seal'),
    unseal: () =>
      api('PUT', 'sys/unseal', {
        key: /Unseal Key: (\S+)/.exec(service.child.stdout.replace(/\p{Cc}\[\d+m/gu, ''))?.[1],
      }),
  };
}
