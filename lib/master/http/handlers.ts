/** Lambda's events and replies, turned into the master's terms and back. */
import middy from '@middy/core';
import type { APIGatewayProxyEventV2, APIGatewayProxyStructuredResultV2, Context } from 'aws-lambda';
import * as z from 'zod';
import { MAX_INLINE_BYTES } from '../../link/protocol.ts';
import { MsgpackError } from '../../salt/wire/msgpack.ts';
import { Refusal, Unavailable } from '../errors.ts';
import type { MasterSource } from '../live.ts';
import type { Master } from '../master.ts';
import { offerDownload } from './transfers.ts';

export type HttpReply = APIGatewayProxyStructuredResultV2;
export type Handler<Event, Result> = (event: Event, context: Context) => Promise<Result>;

export function bodyOf({
  body = '',
  isBase64Encoded,
}: Pick<APIGatewayProxyEventV2, 'body' | 'isBase64Encoded'>): Buffer {
  return Buffer.from(body, isBase64Encoded ? 'base64' : 'utf8');
}

export function parseInput<Schema extends z.ZodType>(schema: Schema, input: unknown): z.output<Schema> {
  const parsed = schema.safeParse(input);
  if (parsed.success) return parsed.data;
  throw new Refusal(
    parsed.error.issues
      .map(({ path, message }) => (path.length ? `${z.core.toDotPath(path)}: ${message}` : message))
      .slice(0, 5)
      .join('; '),
  );
}

export function jsonBodyOf<Schema extends z.ZodType>(event: APIGatewayProxyEventV2, schema: Schema): z.output<Schema> {
  let json: unknown;
  try {
    json = JSON.parse(bodyOf(event).toString());
  } catch {
    throw new Refusal('the body is not JSON');
  }
  return parseInput(schema, json);
}

export function jsonReply(value: unknown, statusCode = 200): HttpReply {
  return { statusCode, headers: { 'content-type': 'application/json' }, body: JSON.stringify(value) };
}

export function inlineReply(bytes: Buffer): HttpReply {
  return {
    statusCode: 200,
    headers: { 'content-type': 'application/msgpack' },
    body: bytes.toString('base64'),
    isBase64Encoded: true,
  };
}

/** For bytes that Salt's own keys seal. */
export async function sealedReply(master: Master, bytes: Buffer): Promise<HttpReply> {
  return bytes.length <= MAX_INLINE_BYTES
    ? inlineReply(bytes)
    : { statusCode: 200, headers: await offerDownload(master, bytes), body: '' };
}

function errorReply(master: Master, error: unknown): HttpReply {
  if (error instanceof Refusal) return jsonReply({ error: error.message }, error.status);
  if (error instanceof MsgpackError) return jsonReply({ error: `malformed message: ${error.message}` }, 400);
  if (error instanceof Unavailable) return jsonReply({ error: error.message }, 503);
  const { name, stack } = error instanceof Error ? error : new Error(String(error));
  master.log.error('request failed', { error: stack });
  return jsonReply({ error: `the master failed with ${name}; its log has the details` }, 500);
}

/** Lambda's own timeout is an error like any other to a caller, so middy need not keep a timer for each request. */
export function handlerOf<Event, Result>(
  source: MasterSource,
  serve: (master: Master, event: Event) => Promise<Result>,
): middy.MiddyfiedHandler<Event, Result> {
  return middy<Event, Result>({ timeoutEarlyInMillis: 0 }).handler(async (event: Event) =>
    serve(await source(), event),
  );
}

export function httpHandler<Event>(
  source: MasterSource,
  serve: (master: Master, event: Event) => Promise<HttpReply>,
): Handler<Event, HttpReply> {
  return handlerOf(source, (master, event: Event) =>
    serve(master, event).catch((error: unknown) => errorReply(master, error)),
  );
}
