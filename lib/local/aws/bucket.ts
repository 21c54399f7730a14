/** The part of S3 that the functions use, with one file an object. fauxqs has S3 too, but only in memory. */
import { readdir, readFile, rm, stat } from 'node:fs/promises';
import type { IncomingMessage } from 'node:http';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { PREFIXES } from '../../manifest.ts';
import { replaceFile, unlessMissing } from '../files.ts';
import { type Reply, splitUrl } from '../http.ts';

export const BUCKET_NAME = 'saltern';

const PAGE = 1000;
const DAY = 24 * 3600 * 1000;
/** Keeps objects apart from drafts, and from `.` and `..`. */
const MARK = 'o-';

export class LocalBucket {
  readonly #folder: string;

  constructor(folder: string) {
    this.#folder = folder;
  }

  async serve(request: IncomingMessage, body: Buffer): Promise<Reply> {
    const { path, query } = splitUrl(request);
    const parameters = new URLSearchParams(query);
    const [, bucket, ...rest] = path.split('/');
    const key = decodeURIComponent(rest.join('/'));
    if (bucket !== BUCKET_NAME) return s3Error(404, 'NoSuchBucket', `There is no bucket ${bucket}`);

    const unsupported = ['range', 'if-match', 'if-none-match', 'x-amz-copy-source'].find(
      (name) => request.headers[name],
    );
    if (unsupported) return s3Error(501, 'NotImplemented', `The local bucket does not take ${unsupported}`);
    if (!key && parameters.has('list-type') && !parameters.has('delimiter')) return this.#list(parameters);

    switch (key && request.method) {
      case 'PUT':
        return this.#put(key, body, parameters.get('x-amz-checksum-crc32'));
      case 'GET':
      case 'HEAD': {
        const content = await readFile(this.#file(key)).catch(unlessMissing);
        return content ? { status: 200, body: content } : s3Error(404, 'NoSuchKey', 'The key does not exist');
      }
      case 'DELETE':
        await rm(this.#file(key), { force: true });
        return { status: 204 };
      default:
        return s3Error(501, 'NotImplemented', `The local bucket does not serve ${request.method} ${path}`);
    }
  }

  /** Does what the lifecycle rule does on AWS. */
  async expire(now: number): Promise<void> {
    for (const key of await this.#keys(PREFIXES.transfers)) {
      const facts = await stat(this.#file(key)).catch(unlessMissing);
      if (facts && facts.mtimeMs < now - DAY) await rm(this.#file(key), { force: true });
    }
  }

  async #put(key: string, body: Buffer, checksum: string | null): Promise<Reply> {
    // Unless told not to, the SDK presigns the checksum of an empty body, and S3 then refuses every real one.
    if (checksum && Buffer.from(checksum, 'base64').readUInt32BE() !== crc32(body)) {
      return s3Error(400, 'BadDigest', 'The CRC32 you specified did not match the calculated checksum');
    }
    await replaceFile(this.#file(key), body);
    return { status: 200 };
  }

  async #list(parameters: URLSearchParams): Promise<Reply> {
    const after = parameters.get('continuation-token') ?? parameters.get('start-after') ?? '';
    const keys = (await this.#keys(parameters.get('prefix') ?? '')).filter((key) => key > after);
    const page = keys.slice(0, Math.min(Number(parameters.get('max-keys') ?? PAGE), PAGE));
    const truncated = page.length < keys.length;
    let xml = element('IsTruncated', truncated) + element('KeyCount', page.length);
    if (truncated) xml += element('NextContinuationToken', page.at(-1));
    for (const key of page) {
      const facts = await stat(this.#file(key)).catch(unlessMissing);
      if (!facts) continue;
      const modified = element('LastModified', facts.mtime.toISOString());
      xml += `<Contents>${element('Key', key)}${element('Size', facts.size)}${modified}</Contents>`;
    }
    return xmlReply(200, `<ListBucketResult>${xml}</ListBucketResult>`);
  }

  async #keys(prefix: string): Promise<string[]> {
    const start = MARK + encodeURIComponent(prefix);
    const names = (await readdir(this.#folder)).filter((name) => name.startsWith(start));
    return names.map((name) => decodeURIComponent(name.slice(MARK.length))).sort();
  }

  #file(key: string): string {
    return join(this.#folder, MARK + encodeURIComponent(key));
  }
}

export function s3Error(status: number, code: string, message: string): Reply {
  return xmlReply(status, `<Error>${element('Code', code)}${element('Message', message)}</Error>`);
}

function xmlReply(status: number, xml: string): Reply {
  return {
    status,
    headers: { 'content-type': 'application/xml' },
    body: `<?xml version="1.0" encoding="UTF-8"?>${xml}`,
  };
}

function element(name: string, value: unknown): string {
  return `<${name}>${String(value).replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;')}</${name}>`;
}
