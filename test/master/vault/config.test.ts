import { rootCertificates } from 'node:tls';
import { describe, expect, test } from 'vitest';
import { parseVaultConfig, parseVaultPillar } from '../../../lib/master/vault/config.ts';

const url = 'https://vault.example.com:8200';
const auth = { token: 'hvs.secret' };
const noFile = (path) => {
  throw new Error(`${path} does not exist`);
};
const parse = (block, own?, readFile = noFile) => parseVaultConfig(block, own, readFile);

describe('the vault block', () => {
  test('means the same in both spellings', () => {
    const login = { method: 'approle', role_id: 'r', secret_id: 's3cret' };
    const old = parse({
      ...{ url, verify: false, namespace: 'ops', role_name: 'salt', policies: ['a/{minion}'] },
      auth: { ...login, uses: 10_000, ttl: 600, allow_minion_override: true, token_backend: 'disk' },
    });
    const current = parse({
      server: { url, verify: false, namespace: 'ops' },
      auth: login,
      issue: {
        allow_minion_override_params: true,
        token: { role_name: 'salt', params: { num_uses: 10_000, explicit_max_ttl: '10m' } },
      },
      policies: { assign: ['a/{minion}'] },
      cache: { backend: 'disk' },
    });
    expect(old.value).toEqual(current.value);
    expect(old.value.settings.issue.params).toEqual({ num_uses: 10_000, explicit_max_ttl: 600 });
    expect(old.value.credentials).toEqual({ roleId: 'r', secretId: 's3cret' });
    expect(JSON.stringify(old.value.settings)).not.toContain('s3cret');
  });

  test.each([
    [{ auth }, 'vault needs server:url'],
    [{ url: 'vault:8200', auth }, 'vault:url must be an http'],
    [{ url, auth: { method: 'approle' } }, 'needs role_id'],
    [{ url, auth: { method: 'aws' } }, 'needs role'],
    [{ url, auth: { method: 'wrapped_token', token: 't' } }, 'opens only once'],
    [{ url, auth: { token: 'sdb://osenv/VAULT_TOKEN' } }, 'cannot come from sdb://'],
    [{ url, auth: { ...auth, ttl: 'soon' } }, 'vault:auth:ttl must be seconds'],
    [{ url, auth, issue: { type: 'approle' } }, 'does not issue AppRoles'],
    [{ url, auth, polices: [] }, 'vault:polices is not a setting'],
    [{ url, auth, policies: [] }, "Saltern's own policies"],
    [{ url, auth, policies: ['{grains[role]}'] }, 'policies_from_grains'],
    [{ url, auth, policies: ['{minion.upper}'] }, 'is not a field'],
    [{ url, auth, verify: 'ca.pem' }, 'ca.pem does not exist'],
  ])('refuses %j', (block, complaint) => {
    const { value, errors } = parse(block);
    expect(value).toBeUndefined();
    expect(errors.map(({ message }) => message)).toEqual([expect.stringContaining(complaint)]);
  });

  test('allows policies from grains on request', () => {
    expect(parse({ url, auth, policies: ['{grains[role]}'] }, { policies_from_grains: true }).errors).toEqual([]);
  });

  test('says when the old spelling would lose its default policy', () => {
    expect(parse({ url, auth }).notes[0].message).toContain('saltstack/minion/{minion}');
    expect(parse({ server: { url }, auth }).notes).toEqual([]);
  });

  test.each([
    ['/etc/ssl/vault.pem', /^\/etc\/ssl\/vault.pem$/],
    ['vault.pem', /^-----BEGIN CERTIFICATE/],
  ])('reads %s as Windows saved it, and gives minions what they can use', (verify, forMinions) => {
    const file = `\ufeff# Société\r\n${rootCertificates[0].replaceAll('\n', ' \r\n')}`;
    const { settings } = parse({ url, auth, verify }, undefined, () => file).value;
    expect(settings.trust.ca.replace(/\s/g, '')).toBe(rootCertificates[0].replace(/\s/g, ''));
    expect(settings.minion.verify).toMatch(forMinions);
  });
});

describe('the vault ext_pillar', () => {
  const at = ['ext_pillar', 0, 'vault'];

  test.each(['secret/x', 'path=secret/x', 'profile path=secret/x', { conf: 'path=secret/x' }, { path: 'secret/x' }])(
    'takes %j',
    (entry) =>
      expect(parseVaultPillar(entry, at).value).toEqual({ path: 'secret/x', required: false, optional: false }),
  );

  test.each([
    [{}, 'needs one path'],
    [{ path: 'a', required: true, optional: true }, 'both required and optional'],
    ['secret/{grains[role]}', '{grains} cannot be used here'],
    [{ path: 'a', nesting: 'b' }, 'nesting is not a setting'],
  ])('refuses %j', (entry, complaint) => expect(parseVaultPillar(entry, at).errors[0].message).toContain(complaint));
});
