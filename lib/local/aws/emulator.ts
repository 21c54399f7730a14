import type { IncomingMessage, RequestListener } from 'node:http';
import { Readable } from 'node:stream';
import inject from 'light-my-request';

/** dynalite wants these to be there, but checks neither. */
const UNSIGNED = {
  authorization: 'AWS4-HMAC-SHA256 Credential=-, SignedHeaders=-, Signature=-',
  'x-amz-date': '-',
};

/** Calls an emulator without a socket. The functions do not come this way: they use the SDK. */
export async function callEmulator<Output>(listener: RequestListener, target: string, input: object): Promise<Output> {
  const reply = await inject(listener as inject.DispatchFunc, {
    method: 'POST',
    url: '/',
    headers: { ...UNSIGNED, 'content-type': 'application/x-amz-json-1.0', 'x-amz-target': target },
    payload: JSON.stringify(input),
  });
  if (reply.statusCode === 200) return reply.json();
  const name = String(reply.json().__type).split('#').at(-1);
  throw Object.assign(new Error(`${target} failed: ${reply.body}`), { name });
}

/** A request whose body can be read once more, after the signature check has read it. */
export function replay({ method, url, headers, socket }: IncomingMessage, body: Buffer): IncomingMessage {
  const stream = new Readable({ read() {} });
  stream.push(body);
  stream.push(null);
  return Object.assign(stream, { method, url, headers, socket }) as IncomingMessage;
}
