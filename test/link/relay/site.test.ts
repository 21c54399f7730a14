import { expect, onTestFinished, test } from 'vitest';
import { pack } from '../../../lib/salt/wire/msgpack.ts';
import { tempDir } from '../../support/processes.ts';
import { relayFor, until, zeromq } from '../links.ts';
import { startScriptedMaster } from '../scripted-master.ts';

test('2,000 simulated minions sign in at once, take a job and return, each getting its own answers', async () => {
  const master = await startScriptedMaster();
  onTestFinished(master.close);
  const relay = await relayFor(master, tempDir());
  onTestFinished(relay.close);
  const minions = await Promise.all(
    Array.from({ length: 2000 }, async (_, id) => {
      const requests = await zeromq(relay, 'request');
      const signIn = pack({ enc: 'clear', load: { id } });
      expect(await requests.ask(signIn)).toEqual(signIn);
      return { id, requests, jobs: await zeromq(relay, 'publish') };
    }),
  );
  await until(() => master.claims.some((claim) => claim.subscribers === 2000));
  master.publish('job');
  const returns = minions.map(async ({ id, requests, jobs }) => {
    const sealed = pack({ enc: 'aes', id, load: await jobs.next() });
    return (await requests.ask(sealed)).equals(sealed);
  });
  expect(await Promise.all(returns)).toEqual(Array(2000).fill(true));
  expect(relay.log()).toBe('');
});
