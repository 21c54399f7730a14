import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { LINK_HEADERS, LINK_ROUTES } from '../../../lib/link/protocol.ts';
import { pack, unpack } from '../../../lib/salt/wire/msgpack.ts';
import { tempDir } from '../../support/processes.ts';
import { dial, frame, relayFor, until, zeromq } from '../links.ts';
import { type ScriptedMaster, startScriptedMaster } from '../scripted-master.ts';

const SEALED = pack({ enc: 'aes', load: 'x' });
const CLEAR = pack({ enc: 'clear', load: { cmd: '_auth' } });

let master: ScriptedMaster;
beforeEach(async () => {
  master = await startScriptedMaster();
  return () => master.close();
});

async function start(options, dir = tempDir()) {
  const relay = await relayFor(master, dir, options);
  onTestFinished(relay.close);
  return relay;
}

/** Holds the master's replies on a route until the result is called. */
function hold(route) {
  let release: () => void;
  master.script[route] = Array(100).fill(new Promise((resolve) => (release = resolve)));
  return release;
}

describe('starting', () => {
  test('keeps a private secret, so a restart needs no valid token', async () => {
    const dir = tempDir();
    const first = await start({}, dir);
    await first.close();
    expect(statSync(join(dir, 'secret')).mode & 0o777).toBe(0o600);
    expect((await start({ token: 'expired' }, dir)).link).toBe(first.link);
  });

  test('refuses a wrong token, a port in use and an endpoint without TLS', async () => {
    await expect(start({ token: 'wrong' })).rejects.toThrow('unknown token');
    await expect(start({ retPort: (await start()).retPort })).rejects.toThrow(/cannot listen on .*EADDRINUSE/);
    await expect(start({ endpoint: 'http://salt.invalid' })).rejects.toThrow('use https://');
  });

  test('needs the master on its first run only, and is unhealthy until the master is back', async () => {
    const dir = tempDir();
    await (await start({}, dir)).close();
    master.script[LINK_ROUTES.claim] = Array(100).fill({ status: 502 });
    await expect(start()).rejects.toThrow('answered 502');
    const { healthPort } = await start({ healthPort: 0 }, dir);
    const health = () => fetch(`http://127.0.0.1:${healthPort}/`);
    expect((await health()).status).toBe(503);
    master.script = {};
    await until(async () => (await health()).status === 200);
  });
});

describe('the tcp transport', () => {
  test('answers under the head that asked, in any order, and publishes bytes', async () => {
    const relay = await start();
    const requests = await dial(relay.retPort);
    const release = hold(LINK_ROUTES.auth);
    const [first, second] = [CLEAR, SEALED].map((body, mid) => pack({ head: { mid }, body: unpack(body) }));
    requests.socket.write(Buffer.concat([first, second]));
    expect(await requests.take(second.length)).toEqual(second);
    release();
    expect(await requests.take(first.length)).toEqual(first);
    expect(master.callsTo(LINK_ROUTES.auth)[0].headers[LINK_HEADERS.source]).toBe('127.0.0.1');

    const subscriber = await dial(relay.publishPort);
    master.publish('job');
    subscriber.socket.write(pack({ head: {}, body: { enc: 'aes' } }));
    const published = pack({ head: {}, body: Buffer.from('job') });
    expect(await subscriber.take(published.length)).toEqual(published);
  });

  test.each([
    ['zeromq', pack({ head: {}, body: {} }), 'serves only the zeromq transport'],
    [undefined, 'GET / HTTP/1.1\r\n', 'ws and ssl are not supported'],
  ])('names a transport that is not served (%s)', async (transport, bytes, reason) => {
    const relay = await start({ transport });
    const { socket } = await dial(relay.retPort);
    socket.write(bytes);
    await until(() => socket.destroyed);
    expect(relay.log()).toContain(reason);
  });
});

describe('subscribers', () => {
  test('after a restart, jobs wait until as many are back as before', async () => {
    const dir = tempDir();
    const before = await start({}, dir);
    await Promise.all([zeromq(before, 'publish'), zeromq(before, 'publish')]);
    await until(() => readFileSync(join(dir, 'subscribers'), 'utf8') === '2\n');
    await before.close();

    const relay = await start({}, dir);
    const early = await zeromq(relay, 'publish');
    master.claims = [];
    master.publish('job');
    await until(() => master.claims.length > 0);
    expect(master.queued).toEqual(['job']);
    const late = await zeromq(relay, 'publish');
    expect([await early.next(), await late.next()].map(String)).toEqual(['job', 'job']);

    await relay.close();
    master.publish('for the one that came back');
    const alone = await zeromq(await start({ tuning: { settleMs: 200 } }, dir), 'publish');
    expect(String(await alone.next())).toBe('for the one that came back');
  });

  test('one that leaves at once is no newcomer, and many that stay are announced together', async () => {
    const relay = await start({ tuning: { lastingMs: 500 } });
    await until(() => master.claims.length === 2);
    (await zeromq(relay, 'publish')).socket.destroy();
    await until(() => master.claims.length === 3);
    master.againInMs = 700;
    master.publish();
    await until(() => master.againInMs === undefined);
    const claims = master.claims.length;
    await until(() => master.claims.length > claims);
    expect(master.claims.filter((claim) => claim.newcomers)).toEqual([]);

    await Promise.all(Array.from({ length: 100 }, () => zeromq(relay, 'publish')));
    await until(() => master.claims.some((claim) => claim.newcomers && claim.subscribers === 100));
    expect(master.claims.length).toBeLessThan(15);
  });

  test('one that stops reading is dropped, and the others get every job', async () => {
    const relay = await start({ tuning: { backlogBytes: 2 ** 20 } });
    const [stalled, healthy] = await Promise.all([zeromq(relay, 'publish'), zeromq(relay, 'publish')]);
    stalled.socket.pause();
    for (let job = 0; !relay.log().includes('reads too slowly'); job++) {
      const payload = Buffer.alloc(2 ** 20, job);
      master.publish(payload);
      expect((await healthy.next()).equals(payload)).toBe(true);
    }
    master.publish('after');
    expect(String(await healthy.next())).toBe('after');
    expect(master.claims.at(-1).subscribers).toBe(1);
  }, 30_000);
});

describe('limits', () => {
  test('sign-ins are capped apart from returns, and one that nobody awaits is dropped', async () => {
    const relay = await start({ maxSignIns: 2 });
    const release = hold(LINK_ROUTES.auth);
    const peers = await Promise.all(Array.from({ length: 6 }, () => zeromq(relay, 'request')));
    for (const peer of peers) peer.send(CLEAR);
    await until(() => master.callsTo(LINK_ROUTES.auth).length === 2);
    for (const peer of peers) peer.socket.destroy();
    const patient = await zeromq(relay, 'request');
    expect(await patient.ask(SEALED)).toEqual(SEALED);
    release();
    expect(await patient.ask(CLEAR)).toEqual(CLEAR);
    expect(master.callsTo(LINK_ROUTES.auth)).toHaveLength(3);
  });

  test('an oversized sign-in is refused without troubling the master', async () => {
    const answer = await (await zeromq(await start(), 'request')).ask(pack({ enc: 'clear', load: 'x'.repeat(70_000) }));
    expect(unpack(answer)).toContain('over the limit of 65536');
    expect(master.callsTo(LINK_ROUTES.auth)).toEqual([]);
  });

  test('a full relay sheds large requests, serves small ones, and recovers its room', async () => {
    const relay = await start({ tuning: { heldBytes: 2 ** 20 } });
    const large = pack('x'.repeat(700_000));
    const release = hold(LINK_ROUTES.minion);
    const [first, second, small] = await Promise.all([1, 2, 3].map(() => zeromq(relay, 'request')));
    const answer = first.ask(large);
    await until(() => master.callsTo(LINK_ROUTES.minion).length === 1);
    second.send(large);
    await until(() => relay.log().includes('already holds its limit'));
    expect(await small.ask(CLEAR)).toEqual(CLEAR);
    release();
    await answer;
    expect((await small.ask(large)).equals(large)).toBe(true);
  });

  test('a message that never ends is dropped, and an idle connection is only pinged', async () => {
    const relay = await start({ tuning: { heartbeatMs: 50 } });
    const [idle, stuck] = await Promise.all([zeromq(relay, 'request'), zeromq(relay, 'request')]);
    stuck.socket.write(frame(SEALED).subarray(0, -1));
    await until(() => stuck.socket.destroyed);
    expect(relay.log()).toContain('stalled');
    expect(String(await idle.take(9))).toContain('PING');
    expect(await idle.ask(SEALED)).toEqual(SEALED);
  });
});

describe('the doorbell', () => {
  test('is replaced when it stops answering pings', async () => {
    await start({ tuning: { pingMs: 100 } });
    await until(() => master.pings > 1);
    const [first] = master.doorbells;
    master.answersPings = false;
    await until(() => master.doorbells.size === 1 && !master.doorbells.has(first));
  });

  test('while it is down the relay polls, and only then', async () => {
    master.doorbellUp = false;
    const subscriber = await zeromq(await start({ tuning: { pollMs: 30, pingMs: 200, lastingMs: 60_000 } }), 'publish');
    await until(() => master.claims.length > 3);
    master.publish('job');
    expect(String(await subscriber.next())).toBe('job');
    master.doorbellUp = true;
    await until(() => master.pings > 0);
    const [claims, pings] = [master.claims.length, master.pings];
    await until(() => master.pings > pings);
    expect(master.claims).toHaveLength(claims);
  });
});
