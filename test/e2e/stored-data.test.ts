/** Every version has to open the state directories that earlier ones wrote. `stored-data/write.ts` adds one. */
import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { beforeAll, describe, expect, test } from 'vitest';
import { dictOf, toPlain } from '../../lib/salt/value.ts';
import { publicKeyOf } from '../../lib/salt/wire/rsa.ts';
import { tempDir } from '../support/processes.ts';
import { type Stack, startStack, waitFor } from '../support/stack.ts';
import { linkTo, masterKeys } from './stored-data/minion.ts';

const FIXTURES = fileURLToPath(new URL('stored-data/fixtures', import.meta.url));

describe.each(readdirSync(FIXTURES))('a copy of the state that version %s wrote', (version) => {
  const { token, done, waiting } = JSON.parse(readFileSync(join(FIXTURES, version, 'facts.json'), 'utf8'));
  let stack: Stack;
  let link: Awaited<ReturnType<typeof linkTo>>;
  let web1: ReturnType<typeof link.minion>;
  const events = async (glob: string) =>
    (await stack.ok('events', glob, '--since', '36500d')).split('_stamp').length - 1;

  beforeAll(async () => {
    const state = tempDir();
    cpSync(join(FIXTURES, version, 'state'), state, { recursive: true });
    stack = await startStack({ config: false, state });
    link = await linkTo(stack.endpoint, token);
    web1 = link.minion('web1');
    web1.masterKey = publicKeyOf(masterKeys().pem);
  });

  test('has its keys, its mine and its cached grains', async () => {
    expect(await stack.json('key', '-L')).toMatchObject({
      minions: ['away', 'web1'],
      minions_pre: ['waiting'],
      minions_rejected: ['refused'],
    });
    const mine = await web1.send({ cmd: '_mine_get', tgt: 'role:web1', tgt_type: 'grain', fun: 'network.ip_addrs' });
    expect(toPlain(mine)).toEqual({ web1: ['192.0.2.1'] });
  });

  test('serves its release, under the master key that the minion has pinned', async () => {
    expect(toPlain(await web1.pillar())).toEqual({ greeting: 'Grüß dich, web1' });
    const file = await web1.send({ cmd: '_serve_file', path: 'motd', saltenv: 'base', loc: 0 });
    expect(String(dictOf(file).get('data'))).toBe('Welcome\n');
  });

  test('shows a finished job, and carries on with one that was waiting', async () => {
    const { targets } = await stack.json('jobs', 'show', done);
    expect(targets.web1).toMatchObject({ status: 'returned', return: { said: 'hello' } });
    await stack.saltern('jobs', 'cancel', waiting);
    // Its 30 days of waiting may be over.
    await waitFor(async () =>
      ['cancelled', 'undelivered'].includes((await stack.json('jobs', 'show', waiting)).targets.away.status),
    );
  });

  test('keeps its events, reacts to a new one, and runs a new job', async () => {
    expect([await events('app/ask'), await events('app/answer')]).toEqual([1, 1]);
    await web1.event('app/ask');
    await waitFor(async () => (await events('app/answer')) === 2);

    const { jid } = await stack.json('exec', '--async', '-N', 'web', 'test.echo', 'again');
    await web1.returns(await waitFor(() => link.jobFor(web1)), 'again');
    expect((await stack.json('jobs', 'show', jid)).targets.web1.return).toBe('again');
    expect(stack.log()).not.toContain('"level":"ERROR"');
  });
});
