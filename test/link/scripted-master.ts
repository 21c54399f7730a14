import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { buffer } from 'node:stream/consumers';
import { WebSocketServer } from 'ws';
import { claimRequest, enrolRequest, LINK_HEADERS, LINK_ROUTES, PING, PONG, RING } from '../../lib/link/protocol.ts';

export const TOKEN = 'the-token';
export const FINGER = Array(32).fill('ab').join(':');

export type ScriptedMaster = Awaited<ReturnType<typeof startScriptedMaster>>;

/** The master's end of the link protocol. It echoes envelopes, unless `script` holds other replies for a route. */
export async function startScriptedMaster({ tls } = {}) {
  const enrolled = new Set();
  const answered = new Map();
  const objects = new Map();
  const master = { calls: [], claims: [], script: {}, queued: [], pings: 0, answersPings: true, doorbellUp: true };
  const json = (value) => ({ status: 200, body: JSON.stringify(value) });

  function answer({ path, method, headers, body }) {
    if (path === LINK_ROUTES.health) return json({ ok: true, masterFinger: FINGER });
    if (path.startsWith('/bucket/')) {
      if (headers.authorization) return { status: 400 };
      if (method === 'PUT') objects.set(path, body);
      return { status: 200, body: method === 'GET' ? objects.get(path) : '' };
    }
    if (path === LINK_ROUTES.enrol) {
      if (enrolRequest.parse(JSON.parse(body)).token !== TOKEN)
        return { status: 403, body: '{"error":"unknown token"}' };
      enrolled.add(headers.authorization);
      return json({ link: 'link' });
    }
    if (!enrolled.has(headers.authorization)) return { status: 401 };
    if (path === LINK_ROUTES.upload) {
      const upload = `/bucket/${objects.size}?bytes=${JSON.parse(body).bytes}`;
      return json({ upload, url: master.endpoint + upload });
    }
    if (path === LINK_ROUTES.claim) {
      const claim = claimRequest.parse(JSON.parse(body));
      master.claims.push(claim);
      if (!answered.has(claim.claimId)) answered.set(claim.claimId, claim.subscribers ? master.queued.splice(0) : []);
      const { againInMs } = master;
      master.againInMs = undefined;
      const publishes = answered.get(claim.claimId).map((payload) => Buffer.from(payload).toString('base64'));
      return json({ publishes, againInMs, doorbell: master.endpoint.replace('http', 'ws') });
    }
    const upload = headers[LINK_HEADERS.upload];
    return upload
      ? { status: 200, headers: { [LINK_HEADERS.download]: master.endpoint + upload } }
      : { status: 200, body };
  }

  const server = (tls ? https : http).createServer(tls ?? {}, async (request, response) => {
    const call = { path: request.url, method: request.method, headers: request.headers, body: await buffer(request) };
    master.calls.push(call);
    const reply = { ...answer(call), ...(await master.script[call.path]?.shift()) };
    if (reply.drop) request.socket.destroy();
    else response.writeHead(reply.status, reply.headers).end(reply.body);
  });
  const doorbell = new WebSocketServer({
    server,
    verifyClient: ({ req }) => master.doorbellUp && enrolled.has(req.headers.authorization),
  });
  doorbell.on('connection', (socket) =>
    socket.on('message', (text) => {
      if (String(text) !== PING) return;
      master.pings++;
      if (master.answersPings) socket.send(PONG);
    }),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');

  return Object.assign(master, {
    endpoint: `${tls ? 'https://localhost' : 'http://127.0.0.1'}:${server.address().port}`,
    doorbells: doorbell.clients,
    callsTo: (path) => master.calls.filter((call) => call.path === path),
    publish(...payloads) {
      master.queued.push(...payloads);
      for (const socket of doorbell.clients) socket.send(RING);
    },
    dropDoorbells() {
      for (const socket of doorbell.clients) socket.terminate();
    },
    close() {
      master.dropDoorbells();
      server.close();
      server.closeAllConnections();
    },
  });
}
