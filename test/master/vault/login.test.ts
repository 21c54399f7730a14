import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { beforeAll, beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { currentConfig } from '../../../lib/master/releases/current.ts';
import { MINUTE, SECOND } from '../../../lib/master/time.ts';
import { Vault } from '../../../lib/master/vault/connection.ts';
import { checkVault } from '../../../lib/master/vault/status.ts';
import { masterWith } from '../../support/estate-master.ts';
import { LaggingProxy } from '../../support/lagging-proxy.ts';
import { hasProgram } from '../../support/tools.ts';
import { startVault } from '../../support/vault.ts';

describe.skipIf(!hasProgram('vault'))("Saltern's own Vault token", () => {
  let vault: Awaited<ReturnType<typeof startVault>>;
  let proxy: LaggingProxy;

  beforeAll(async () => {
    vault = await startVault();
    proxy = await LaggingProxy.start(vault);
  });
  beforeEach(() => proxy.reset());

  const withAuth = (auth, more = {}) => masterWith({ vault: vault.block(proxy.url, { auth, ...more }) });
  const problems = async (master) => (await checkVault(master)).filter(({ ok }) => !ok).map(({ detail }) => detail);
  const logins = () => proxy.seen.filter(({ path }) => path.endsWith('/login'));

  test('workers share one login, so a secret id for one use is enough', async () => {
    const master = await withAuth(await vault.appRole('once', { secret_id_num_uses: 1 }));
    const config = (await currentConfig(master)).vault;
    const worker = { ...master, sleep: (ms) => new Promise((resolve) => setTimeout(resolve, ms)) };
    const passes = await Promise.all([1, 2, 3].map(() => new Vault(worker, config).login.pass()));
    expect(new Set(passes.map(({ token }) => token)).size).toBe(1);
    expect(logins()).toHaveLength(1);
  });

  test('it is renewed past half its lease, and replaced once when it has been revoked', async () => {
    const master = await withAuth(vault.auth);
    await checkVault(master);
    master.advance(31 * MINUTE);
    expect(await problems(master)).toEqual([]);
    expect([logins().length, proxy.served('renew-self').length]).toEqual([1, 1]);
    await vault.api('POST', 'auth/token/revoke', { token: proxy.seen.at(-1).token });
    expect(await problems(master)).toEqual([]);
    expect(logins()).toHaveLength(2);
  });

  test('a wrong secret id is never tried often enough to lock the role', async () => {
    const auth = await vault.appRole('mistyped');
    const master = await withAuth({ ...auth, secret_id: 'wrong-secret' });
    for (let elapsed = 0; elapsed < 20 * MINUTE; elapsed += 5 * SECOND) {
      expect(await problems(master)).toEqual([expect.stringContaining('invalid role or secret ID')]);
      master.advance(5 * SECOND);
    }
    expect(logins()).toHaveLength(4);
    expect(await problems(await withAuth(auth))).toEqual([]);
  });

  test('a configured token works, is renewed, and is named when it has died', async () => {
    const { client_token: token } = (
      await vault.api('POST', 'auth/token/create', { policies: ['saltern'], period: '1h' })
    ).auth;
    const master = await withAuth({ token });
    expect(await problems(master)).toEqual([]);
    await vault.api('POST', 'auth/token/revoke', { token });
    expect(await problems(master)).toEqual([expect.stringContaining('vault:auth:token')]);

    const aging = (await vault.api('POST', 'auth/token/create', { policies: ['saltern'], ttl: '1h' })).auth
      .client_token;
    await vault.api('POST', 'auth/token/renew', { token: aging, increment: '10m' });
    await checkVault(await withAuth({ token: aging }));
    expect((await vault.api('POST', 'auth/token/lookup', { token: aging })).data.ttl).toBeGreaterThan(3000);
  });

  test('status names the rights that it lacks', async () => {
    await vault.policy('weak', 'path "auth/token/create/salt-minion" { capabilities = ["update"] }');
    const master = await withAuth(await vault.appRole('weak', { token_policies: ['weak'] }));
    expect(await problems(master)).toEqual(["Saltern's token lacks update on auth/token/revoke-accessor"]);
  });

  test('every call names the namespace', async () => {
    await checkVault(await withAuth(vault.auth, { namespace: 'ops/eu' }));
    expect(new Set(proxy.seen.map(({ namespace }) => namespace))).toEqual(new Set(['ops/eu']));
  });

  test('a private CA is trusted only where it is configured', async () => {
    const secure = await startVault({ tls: true });
    const verifying = (verify) =>
      masterWith({ vault: secure.block(secure.url, { verify }) }, { 'ca.pem': secure.ca() });
    expect(await problems(await verifying('ca.pem'))).toEqual([]);
    expect(await problems(await verifying(false))).toEqual([]);
    expect(await problems(await verifying(true))).toEqual([expect.stringContaining('certificate')]);
  });

  test('the AWS login gives Vault a signed question for STS, here a stand-in', async () => {
    const arn = 'arn:aws:iam::123456789012:role/saltern';
    const asked = [];
    const sts = createServer(async (request, response) => {
      asked.push({ body: await text(request), ...request.headers });
      response.setHeader('content-type', 'text/xml');
      response.end(`<GetCallerIdentityResponse xmlns="https://sts.amazonaws.com/doc/2011-06-15/"><GetCallerIdentityResult>
        <Arn>arn:aws:sts::123456789012:assumed-role/saltern/minion</Arn><UserId>AROAEXAMPLE:minion</UserId>
        <Account>123456789012</Account></GetCallerIdentityResult></GetCallerIdentityResponse>`);
    });
    await once(sts.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => sts.close().closeAllConnections());
    const endpoint = `http://127.0.0.1:${sts.address().port}`;
    await vault.api('POST', 'sys/auth/aws', { type: 'aws' });
    await vault.api('POST', 'auth/aws/config/client', {
      ...{ access_key: 'test', secret_key: 'test', sts_region: 'eu-west-1', iam_server_id_header_value: 'vault.test' },
      ...{ endpoint, sts_endpoint: endpoint, iam_endpoint: endpoint },
    });
    await vault.api('POST', 'auth/aws/role/saltern', {
      ...{ auth_type: 'iam', bound_iam_principal_arn: arn, resolve_aws_unique_ids: false, token_policies: ['saltern'] },
    });

    const auth = { method: 'aws', role: 'saltern', sts_region: 'eu-west-1' };
    expect(await problems(await withAuth({ ...auth, server_id: 'vault.test' }))).toEqual([]);
    expect(asked.at(-1)).toMatchObject({
      body: 'Action=GetCallerIdentity&Version=2011-06-15',
      host: 'sts.eu-west-1.amazonaws.com',
      authorization: expect.stringMatching(/Credential=test\/\d{8}\/eu-west-1\/sts\/.*x-vault-aws-iam-server-id/),
    });
    expect(await problems(await withAuth(auth))).toEqual([expect.stringContaining('X-Vault-AWS-IAM-Server-ID')]);
  });
});
