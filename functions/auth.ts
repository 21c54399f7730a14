import type { APIGatewayProxyEventV2 } from 'aws-lambda';
import * as z from 'zod';
import { LINK_HEADERS, MAX_SIGN_IN_BYTES } from '../lib/link/protocol.ts';
import { Refusal } from '../lib/master/errors.ts';
import { bodyOf, type HttpReply, httpHandler, inlineReply, parseInput } from '../lib/master/http/handlers.ts';
import { signIn } from '../lib/master/keys/sign-in.ts';
import { linkIdFrom, requireEnrolled } from '../lib/master/links/link.ts';
import { liveMaster } from '../lib/master/live.ts';
import type { Master } from '../lib/master/master.ts';
import { dictOf } from '../lib/salt/value.ts';
import { readEnvelope } from '../lib/salt/wire/envelope.ts';
import { pack } from '../lib/salt/wire/msgpack.ts';

const headers = z.object({
  [LINK_HEADERS.publishPort]: z.coerce.number().int().min(1).max(65535),
  [LINK_HEADERS.source]: z.string().max(64).optional(),
});

export async function serve(master: Master, event: APIGatewayProxyEventV2): Promise<HttpReply> {
  const link = linkIdFrom(event.headers[LINK_HEADERS.authorization]);
  await requireEnrolled(master, link);
  const body = bodyOf(event);
  if (body.length > MAX_SIGN_IN_BYTES) throw new Refusal(`a sign-in may take ${MAX_SIGN_IN_BYTES / 1024} kB`, 413);
  const envelope = readEnvelope(body);
  const load = dictOf(envelope.load);
  // `status.ping_master` only looks for an answer.
  if (load.get('cmd') === 'ping') return inlineReply(pack({ cmd: 'ping' }));
  if (envelope.enc !== 'clear' || load.get('cmd') !== '_auth') {
    throw new Refusal('the only command that Saltern takes in clear is _auth; operators use the saltern command');
  }
  const told = parseInput(headers, event.headers);
  const arrival = { link, publishPort: told[LINK_HEADERS.publishPort], source: told[LINK_HEADERS.source] };
  return inlineReply(pack(await signIn(master, envelope, load, arrival)));
}

export const handler = httpHandler(liveMaster('auth'), serve);
