import type { APIGatewayProxyEventV2, APIGatewayProxyWebsocketEventV2 } from 'aws-lambda';
import {
  claimRequest,
  type EnrolReply,
  enrolRequest,
  LINK_HEADERS,
  MAX_INLINE_BYTES,
  PONG,
  uploadRequest,
} from '../lib/link/protocol.ts';
import { claim } from '../lib/master/delivery/claim.ts';
import { Refusal } from '../lib/master/errors.ts';
import { type HttpReply, httpHandler, jsonBodyOf, jsonReply, sealedReply } from '../lib/master/http/handlers.ts';
import { offerUpload } from '../lib/master/http/transfers.ts';
import { connectDoorbell } from '../lib/master/links/doorbell.ts';
import { linkIdFrom, requireEnrolled } from '../lib/master/links/link.ts';
import { enrol } from '../lib/master/links/tokens.ts';
import { liveMaster } from '../lib/master/live.ts';
import type { Master } from '../lib/master/master.ts';

type DoorbellEvent = APIGatewayProxyWebsocketEventV2 & { headers?: Record<string, string | undefined> };

/** `$disconnect` may never come, so nothing rests on it: ringing a closed doorbell just fails. */
async function serveDoorbell(master: Master, { requestContext, headers = {} }: DoorbellEvent): Promise<HttpReply> {
  if (requestContext.eventType === 'MESSAGE') return { statusCode: 200, body: PONG };
  if (requestContext.eventType === 'CONNECT') {
    // Unlike the HTTP API, the WebSocket API keeps the case of header names.
    const [, authorization] =
      Object.entries(headers).find(([name]) => name.toLowerCase() === LINK_HEADERS.authorization) ?? [];
    await connectDoorbell(master, linkIdFrom(authorization), requestContext.connectionId);
  }
  return { statusCode: 200 };
}

async function serveAction(master: Master, event: APIGatewayProxyEventV2): Promise<HttpReply> {
  const link = linkIdFrom(event.headers[LINK_HEADERS.authorization]);
  switch (event.pathParameters?.action) {
    case 'enrol':
      await enrol(master, link, jsonBodyOf(event, enrolRequest));
      return jsonReply({ link } satisfies EnrolReply);
    case 'claim': {
      const reply = jsonReply(await claim(master, link, jsonBodyOf(event, claimRequest)));
      return (reply.body?.length ?? 0) <= MAX_INLINE_BYTES ? reply : sealedReply(master, Buffer.from(reply.body ?? ''));
    }
    case 'upload':
      await requireEnrolled(master, link);
      return jsonReply(await offerUpload(master, link, jsonBodyOf(event, uploadRequest).bytes));
    default:
      throw new Refusal('a link can enrol, claim and upload', 404);
  }
}

export function serve(master: Master, event: APIGatewayProxyEventV2 | DoorbellEvent): Promise<HttpReply> {
  return 'rawPath' in event ? serveAction(master, event) : serveDoorbell(master, event);
}

export const handler = httpHandler(liveMaster('link'), serve);
