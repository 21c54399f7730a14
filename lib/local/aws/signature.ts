/** Checks Signature Version 4. A key id alone would not do: every presigned URL shows it. */
import { createHash, createHmac, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { splitUrl } from '../http.ts';

export type SignatureCheck = (request: IncomingMessage, body: Buffer) => boolean;

const AUTHORIZATION = /^AWS4-HMAC-SHA256 Credential=([^,]+), ?SignedHeaders=([^,]+), ?Signature=(\w+)$/;

interface Claim {
  readonly credential: string;
  readonly headers: string;
  readonly signature: string;
  readonly date: string;
  readonly payloadHash: string;
}

export function signatureCheck(secretAccessKey: string): SignatureCheck {
  const keys = new Map<string, Buffer>();
  return (request, body) => {
    const { path, query } = splitUrl(request);
    const parameters = new URLSearchParams(query);
    const claim = parameters.has('X-Amz-Signature') ? presignedClaim(parameters) : headerClaim(request, body);
    if (!claim) return false;

    const scope = claim.credential.slice(claim.credential.indexOf('/') + 1);
    const canonical = [
      request.method,
      scope.endsWith('/s3/aws4_request') ? path : path.split('/').map(encode).join('/'),
      canonicalQuery(parameters),
      ...claim.headers.split(';').map((name) => `${name}:${String(request.headers[name]).replace(/\s+/g, ' ')}`),
      '',
      claim.headers,
      claim.payloadHash,
    ].join('\n');
    const key = keys.get(scope) ?? scope.split('/').reduce<Buffer>(hmac, Buffer.from(`AWS4${secretAccessKey}`));
    const expected = hmac(key, `AWS4-HMAC-SHA256\n${claim.date}\n${scope}\n${sha256(canonical)}`);
    const given = Buffer.from(claim.signature, 'hex');
    if (given.length !== expected.length || !timingSafeEqual(given, expected)) return false;
    keys.set(scope, key);
    return true;
  };
}

function headerClaim(request: IncomingMessage, body: Buffer): Claim | undefined {
  const [, credential, headers, signature] = AUTHORIZATION.exec(request.headers.authorization ?? '') ?? [];
  if (!credential || !headers || !signature) return undefined;
  return { credential, headers, signature, date: String(request.headers['x-amz-date']), payloadHash: sha256(body) };
}

function presignedClaim(parameters: URLSearchParams): Claim | undefined {
  const field = (name: string): string => parameters.get(`X-Amz-${name}`) ?? '';
  const date = field('Date');
  const signedAt = Date.parse(date.replace(/(....)(..)(..)T(..)(..)(..)Z/, '$1-$2-$3T$4:$5:$6Z'));
  if (!(Date.now() <= signedAt + Number(field('Expires')) * 1000)) return undefined;
  return {
    credential: field('Credential'),
    headers: field('SignedHeaders'),
    signature: field('Signature'),
    date,
    payloadHash: 'UNSIGNED-PAYLOAD',
  };
}

function canonicalQuery(parameters: URLSearchParams): string {
  parameters.delete('X-Amz-Signature');
  parameters.sort();
  return [...parameters].map(([name, value]) => `${encode(name)}=${encode(value)}`).join('&');
}

function encode(text: string): string {
  return encodeURIComponent(text).replace(/[!'()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`);
}

function sha256(data: string | Buffer): string {
  return createHash('sha256').update(data).digest('hex');
}

function hmac(key: Buffer, text: string): Buffer {
  return createHmac('sha256', key).update(text).digest();
}
