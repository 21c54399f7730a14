import { expect, test } from 'vitest';
import { classify } from '../../../lib/master/vault/answers.ts';
import { NO_LEASE } from '../../support/lagging-proxy.ts';

const errors = (...texts) => JSON.stringify({ errors: texts });

test.each([
  [200, '{"data":{}}', 'ok'],
  [204, '', 'ok'],
  [404, errors(), 'missing'],
  [404, '{"data":{"data":null,"metadata":{"destroyed":true}},"warnings":null}', 'missing'],
  [404, errors('no handler for route "x/y". route entry not found.'), 'refused'],
  [404, '{"warnings":["Invalid path for a versioned K/V secrets engine."]}', 'refused'],
  [403, errors('1 error occurred:\n\t* permission denied\n\n'), 'forbidden'],
  [403, errors('preflight capability check returned 403, please ensure...'), 'forbidden'],
  [403, errors('2 errors occurred:\n\t* permission denied\n\t* invalid token\n\n'), 'unknown-token'],
  [403, errors('permission denied'), 'unknown-token'],
  [400, errors('invalid role or secret ID'), 'refused'],
  [412, errors('required index state not present'), 'lag'],
  [500, errors(NO_LEASE), 'lag'],
  [400, errors(NO_LEASE), 'lag'],
  [503, errors('Vault is sealed'), 'busy'],
  [500, errors('local node not active but active cluster node not found'), 'busy'],
  [429, errors('request path "x": rate limit quota exceeded'), 'busy'],
  [307, '', 'busy'],
  [500, errors('internal error'), 'unsure'],
  [502, '<h1>Bad Gateway</h1>', 'unsure'],
  [404, '404 page not found', 'unsure'],
  [404, '{"message":"no Route matched with those values"}', 'unsure'],
  [403, '{"message":"Forbidden"}', 'unsure'],
  [200, '<h1>Back soon</h1>', 'unsure'],
  [200, '{"status":"maintenance"}', 'unsure'],
])('%i %s is %s', (status, body, verdict) => expect(classify({ status, body }).verdict).toBe(verdict));

test("gives Vault's words on one line", () => {
  const body = errors('2 errors occurred:\n\t* permission denied\n\t* invalid token\n\n');
  expect(classify({ status: 403, body }).reason).toBe('permission denied, invalid token (403)');
});
