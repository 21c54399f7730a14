import { expect, test } from 'vitest';
import { agentUrl } from '../../../lib/master/consul/agent.ts';
import { parseConsulConfig } from '../../../lib/master/consul/config.ts';

const url = 'https://consul.example.com:8501';
const parse = (block) => parseConsulConfig(block, { hasVault: false }, () => '');

test('keeps credentials apart from settings', () => {
  const { settings, credentials } = parse({
    url,
    token: 's3cret',
    agents: 'https://{address}:8501',
    remove_zombies: '10m',
  }).value;
  expect(settings).toMatchObject({ node: '{minion}', removeZombiesSeconds: 600, verifyAfterSeconds: 300 });
  expect(JSON.stringify(settings)).not.toContain('s3cret');
  expect(credentials).toEqual({ token: 's3cret' });
});

test.each([
  [{ remove_zombies: '10m' }, 'needs agents'],
  [{ vault_role: 'saltern' }, 'needs a vault: block'],
  [{ node: 'web' }, 'all minions share one node'],
  [{ node: { minion: null } }, 'quote it'],
  [{ agents: 'http://127.0.0.1:8500' }, 'one agent would speak for all'],
  [{ agents: '{address}:8500' }, 'must be an address'],
  [{ tokne: 'x' }, 'saltern:consul:tokne is not a setting'],
])('refuses %j', (block, complaint) => {
  expect(parse({ url, ...block }).errors.map(({ message }) => message)).toEqual([expect.stringContaining(complaint)]);
});

test("a node's address fills in a host name and nothing else", () => {
  const at = (Address) => agentUrl('https://{address}:8501', { Node: 'web1', Address });
  expect(at('10.0.0.7')).toBe('https://10.0.0.7:8501');
  expect(at('fd00::7')).toBe('https://[fd00::7]:8501');
  for (const address of ['a/b', 'a@b', 'a:1', 'a#', 'a?'])
    expect(() => at(address)).toThrow('cannot be part of a host');
});
