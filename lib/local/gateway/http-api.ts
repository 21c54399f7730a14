/** API Gateway's HTTP API: the manifest's routes, payload format 2.0, and its limits. */
import { createHash, randomUUID, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import type { APIGatewayProxyEventV2, APIGatewayProxyResultV2 } from 'aws-lambda';
import { SPECS } from '../../manifest.ts';
import { jsonReply, type Reply, readBody, splitUrl } from '../http.ts';
import { type Invoke, MAX_PAYLOAD_BYTES } from '../lambda.ts';

export const MAX_HEADER_BYTES = 10_240;

/** API Gateway passes these on as they are, and any other body in base64. */
const TEXT = /^(text\/|application\/(json|xml|javascript)\b)/;

const ROUTES = SPECS.flatMap(([name, { routes = [] }]) =>
  routes.map((route) => ({ ...route, name, pattern: RegExp(`^${route.path.replace(/{(\w+)}/g, '(?<$1>[^/]+)')}$`) })),
);

/** Stands in for IAM: whoever can read the state directory is the user who runs the stack. */
export interface LocalOperator {
  readonly secret: string;
  readonly user: string;
}

export async function serveHttpApi(request: IncomingMessage, operator: LocalOperator, invoke: Invoke): Promise<Reply> {
  const { path } = splitUrl(request);
  const body = await readBody(request, MAX_PAYLOAD_BYTES);
  const route = ROUTES.find(({ method, pattern }) => method === request.method && pattern.test(path));
  if (!route) return jsonReply(404, { message: 'Not Found' });
  if (route.authorizer && !isSame(request.headers.authorization ?? '', `Bearer ${operator.secret}`)) {
    return jsonReply(403, { message: 'Forbidden' });
  }

  const event = body && toEvent(request, body, `${route.method} ${route.path}`);
  if (!event || isOverLimit(event)) return jsonReply(413, { message: 'Request Entity Too Large' });
  const parameters = route.pattern.exec(path)?.groups;
  if (parameters) event.pathParameters = { ...parameters };
  if (route.authorizer) {
    Object.assign(event.requestContext, { authorizer: { iam: { userArn: `local:${operator.user}` } } });
  }
  return toReply((await invoke(route.name, event)) as APIGatewayProxyResultV2<object>);
}

function toEvent(request: IncomingMessage, body: Buffer, routeKey: string): APIGatewayProxyEventV2 {
  const { path, query } = splitUrl(request);
  const headers = request.headers as Record<string, string>;
  const isBase64Encoded = body.length > 0 && !TEXT.test(headers['content-type'] ?? '');
  const now = new Date();
  const [, day, month, year, clock] = now.toUTCString().split(' ');
  return {
    version: '2.0',
    routeKey,
    rawPath: path,
    rawQueryString: query,
    headers,
    ...(query && { queryStringParameters: Object.fromEntries(new URLSearchParams(query)) }),
    requestContext: {
      accountId: '000000000000',
      apiId: 'local',
      domainName: headers.host ?? '',
      domainPrefix: 'local',
      http: {
        method: request.method ?? '',
        path,
        protocol: 'HTTP/1.1',
        sourceIp: request.socket.remoteAddress ?? '',
        userAgent: headers['user-agent'] ?? '',
      },
      requestId: randomUUID(),
      routeKey,
      stage: '$default',
      time: `${day}/${month}/${year}:${clock} +0000`,
      timeEpoch: now.getTime(),
    },
    ...(body.length > 0 && { body: body.toString(isBase64Encoded ? 'base64' : 'utf8') }),
    isBase64Encoded,
  };
}

function toReply(result: APIGatewayProxyResultV2<object>): Reply {
  if (typeof result !== 'object' || !('statusCode' in result)) return jsonReply(200, result);
  if (isOverLimit(result)) throw new Error(`the reply is over Lambda's limit of ${MAX_PAYLOAD_BYTES} bytes`);
  return {
    status: result.statusCode ?? 200,
    headers: result.headers as Reply['headers'],
    body: Buffer.from(result.body ?? '', result.isBase64Encoded ? 'base64' : 'utf8'),
  };
}

/** Lambda counts the JSON. No character takes more than six bytes there, so a small body need not be serialised. */
function isOverLimit(payload: { body?: string | undefined }): boolean {
  if ((payload.body?.length ?? 0) < MAX_PAYLOAD_BYTES / 8) return false;
  return Buffer.byteLength(JSON.stringify(payload)) > MAX_PAYLOAD_BYTES;
}

function isSame(given: string, expected: string): boolean {
  const digest = (text: string): Buffer => createHash('sha256').update(text).digest();
  return timingSafeEqual(digest(given), digest(expected));
}
