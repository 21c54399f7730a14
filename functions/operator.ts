import type { APIGatewayProxyEventV2WithIAMAuthorizer } from 'aws-lambda';
import { MAX_INLINE_BYTES } from '../lib/link/protocol.ts';
import { Refusal } from '../lib/master/errors.ts';
import { bodyOf, type HttpReply, httpHandler, inlineReply, parseInput } from '../lib/master/http/handlers.ts';
import { offerDownload } from '../lib/master/http/transfers.ts';
import { liveMaster } from '../lib/master/live.ts';
import type { Master } from '../lib/master/master.ts';
import type { Action } from '../lib/master/operator/action.ts';
import { ACTIONS } from '../lib/master/operator/actions.ts';
import { DOWNLOAD_KEY_HEADER, sealDownload } from '../lib/master/operator/download.ts';
import type { Loose } from '../lib/salt/value.ts';
import { pack, unpackPlain } from '../lib/salt/wire/msgpack.ts';

const actions = new Map<string, Action>(Object.entries(ACTIONS));

export async function serve(master: Master, event: APIGatewayProxyEventV2WithIAMAuthorizer): Promise<HttpReply> {
  const caller = event.requestContext.authorizer?.iam?.userArn;
  if (!caller) throw new Refusal('the request was not signed', 403);
  // The scope comes from the route that IAM authorized, and never from the path as the caller spelt it.
  const name = `${event.routeKey.split('/').at(-2)}/${event.pathParameters?.action}`;
  const action = actions.get(name);
  if (!action) throw new Refusal(`this master has no action ${name}; it may be older than your saltern command`, 404);

  const output = await action.run(master, parseInput(action.input, unpackPlain(bodyOf(event))), caller);
  const body = pack((output ?? null) as Loose);
  if (body.length <= MAX_INLINE_BYTES) return inlineReply(body);
  const key = master.randomBytes(32).toString('hex');
  return {
    statusCode: 200,
    headers: { ...(await offerDownload(master, sealDownload(body, key))), [DOWNLOAD_KEY_HEADER]: key },
    body: '',
  };
}

export const handler = httpHandler(liveMaster('operator'), serve);
