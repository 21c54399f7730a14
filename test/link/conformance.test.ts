/** One set of vectors holds the relay and the connector to the same protocol. */
import { randomBytes } from 'node:crypto';
import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { LINK_HEADERS, LINK_ROUTES, MAX_INLINE_BYTES } from '../../lib/link/protocol.ts';
import { pack, unpack } from '../../lib/salt/wire/msgpack.ts';
import { tempDir } from '../support/processes.ts';
import vectors from './fixtures/vectors.json' with { type: 'json' };
import { connectorFor, dial, hex, relayFor, until, zeromq } from './links.ts';
import { type ScriptedMaster, startScriptedMaster } from './scripted-master.ts';

const SEALED = pack({ enc: 'aes', load: 'x' });

describe.each([
  ['relay', relayFor],
  ['connector', connectorFor],
])('the %s', { timeout: 30_000 }, (kind, start) => {
  let master: ScriptedMaster;
  let link: Awaited<ReturnType<typeof start>>;
  const portOf = (port) => (port === 'request' ? link.retPort : link.publishPort);

  beforeAll(async () => {
    master = await startScriptedMaster();
    link = await start(master, tempDir());
    await until(() => master.doorbells.size === 1);
    expect(master.callsTo(LINK_ROUTES.enrol).map(({ body }) => JSON.parse(body).kind)).toEqual([kind]);
  }, 30_000);
  beforeEach(() => {
    master.calls = [];
  });
  afterAll(async () => {
    await link.close();
    master.close();
  });

  test.each(vectors.wire)('speaks ZMTP: $name', async ({ port, send, gets, publish }) => {
    const peer = await dial(portOf(port));
    const claims = master.claims.length;
    peer.socket.write(hex(send));
    if (publish) {
      await until(() => master.claims.slice(claims).some((claim) => claim.subscribers > 0));
      master.publish(publish);
    }
    expect((await peer.take(gets.length / 2)).toString('hex')).toBe(gets);
  });

  test.each(vectors.malformed)('closes a connection, says why and serves on: $name', async ({ port, send, reason }) => {
    const peer = await dial(portOf(port));
    peer.socket.write(hex(send));
    await until(() => peer.socket.destroyed);
    expect(link.log()).toContain(reason);
    expect(await (await zeromq(link, 'request')).ask(SEALED)).toEqual(SEALED);
  });

  test.each(vectors.routes)('posts $name unchanged to $route', async ({ envelope, route }) => {
    await (await zeromq(link, 'request')).ask(hex(envelope));
    const [{ body, headers }] = master.callsTo(route);
    expect(body.toString('hex')).toBe(envelope);
    expect(headers.authorization).toMatch(/^Bearer [\w-]{43}$/);
    if (route === LINK_ROUTES.auth) expect(headers[LINK_HEADERS.publishPort]).toBe(String(link.publishPort));
    else expect(headers[LINK_HEADERS.subscribers]).toBe('0');
  });

  test.each(vectors.exchanges)('$name', async ({ replies, gets, refusal, enrols = 0 }) => {
    master.script[LINK_ROUTES.minion] = [...replies];
    const answer = await (await zeromq(link, 'request')).ask(SEALED);
    if (refusal) expect(unpack(answer)).toMatch(new RegExp(`^Saltern refused this request: .*${refusal}$`));
    else expect(String(answer)).toBe(gets);
    expect(master.callsTo(LINK_ROUTES.minion).map(({ body }) => body)).toEqual(replies.map(() => SEALED));
    expect(master.callsTo(LINK_ROUTES.enrol)).toHaveLength(enrols);
  });

  test('answers on the connection that asked, though two share a name', async () => {
    let release: () => void;
    master.script[LINK_ROUTES.minion] = [new Promise((resolve) => (release = resolve))];
    const held = (await zeromq(link, 'request')).ask(pack('first'));
    await until(() => master.callsTo(LINK_ROUTES.minion).length === 1);
    expect(await (await zeromq(link, 'request')).ask(pack('second'))).toEqual(pack('second'));
    release();
    expect(await held).toEqual(pack('first'));
  });

  test('delivers a return whose sender has gone', async () => {
    master.script[LINK_ROUTES.minion] = [{ status: 503 }, { status: 503 }];
    const peer = await zeromq(link, 'request');
    peer.send(SEALED);
    peer.socket.end();
    await until(() => master.callsTo(LINK_ROUTES.minion).length === 3);
  });

  test('carries 24 MB each way through the bucket, uploading once', async () => {
    const envelope = pack({ enc: 'aes', load: randomBytes(6 * MAX_INLINE_BYTES) });
    master.script[LINK_ROUTES.minion] = [{ status: 503 }];
    expect((await (await zeromq(link, 'request')).ask(envelope)).equals(envelope)).toBe(true);
    const puts = master.calls.filter(({ method }) => method === 'PUT');
    expect(puts.map(({ path }) => path)).toEqual([`/bucket/0?bytes=${envelope.length}`]);
    expect(master.callsTo(LINK_ROUTES.minion).map(({ body }) => body.length)).toEqual([0, 0]);
  });

  test('publishes each claim once and in order, through a lost reply, a dropped doorbell and a delay', async () => {
    const claims = master.claims.length;
    const subscriber = await zeromq(link, 'publish');
    await until(() => master.claims.slice(claims).some((claim) => claim.newcomers && claim.subscribers === 1));

    master.script[LINK_ROUTES.claim] = [{ drop: true }];
    master.publish('one', 'two');
    expect([await subscriber.next(), await subscriber.next()].map(String)).toEqual(['one', 'two']);

    master.againInMs = 300;
    master.publish();
    await until(() => master.againInMs === undefined);
    master.queued.push('unrung');
    expect(String(await subscriber.next())).toBe('unrung');

    master.dropDoorbells();
    master.queued.push('missed');
    expect(String(await subscriber.next())).toBe('missed');
    await until(() => master.doorbells.size === 1);
    master.publish('last');
    expect(String(await subscriber.next())).toBe('last');
  });
});
