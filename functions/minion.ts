import type { APIGatewayProxyEventV2 } from 'aws-lambda';
import { LINK_HEADERS } from '../lib/link/protocol.ts';
import { bodyOf, type HttpReply, httpHandler, jsonReply, sealedReply } from '../lib/master/http/handlers.ts';
import { readUpload } from '../lib/master/http/transfers.ts';
import { findMasterKey } from '../lib/master/keys/master-key.ts';
import { linkIdFrom, requireEnrolled } from '../lib/master/links/link.ts';
import { liveMaster } from '../lib/master/live.ts';
import type { Master } from '../lib/master/master.ts';
import { currentConfig } from '../lib/master/releases/current.ts';
import { serveRequest } from '../lib/master/requests/serve.ts';
import { readEnvelope } from '../lib/salt/wire/envelope.ts';
import { pack } from '../lib/salt/wire/msgpack.ts';
import { fingerprint } from '../lib/salt/wire/rsa.ts';

/** It needs what a minion's request needs: the table, the bucket and the secrets. */
async function health(master: Master): Promise<HttpReply> {
  const [key] = await Promise.all([findMasterKey(master), currentConfig(master)]);
  return jsonReply({ ok: true, masterFinger: key && fingerprint(key.publicPem) });
}

export async function serve(master: Master, event: APIGatewayProxyEventV2): Promise<HttpReply> {
  if (event.requestContext.http.method === 'GET') return health(master);
  const link = linkIdFrom(event.headers[LINK_HEADERS.authorization]);
  await requireEnrolled(master, link);
  const upload = event.headers[LINK_HEADERS.upload];
  const envelope = readEnvelope(upload === undefined ? bodyOf(event) : await readUpload(master, link, upload));
  const answer = await serveRequest(master, envelope, {
    link,
    subscribed: Number(event.headers[LINK_HEADERS.subscribers]) > 0,
  });
  if ('plain' in answer) return sealedReply(master, pack(answer.plain));
  return { statusCode: 202, headers: { 'retry-after': String(answer.againInSeconds) }, body: '' };
}

export const handler = httpHandler(liveMaster('minion'), serve);
