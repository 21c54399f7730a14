import {
  DeleteObjectCommand,
  GetObjectCommand,
  HeadObjectCommand,
  ListObjectsV2Command,
  PutObjectCommand,
  S3Client,
} from '@aws-sdk/client-s3';
import { getSignedUrl } from '@aws-sdk/s3-request-presigner';
import { announcer, CLIENT_OPTIONS, isAwsError } from './client.ts';
import type { Bucket } from './ports.ts';

const PRESIGNED = { expiresIn: 300 };

const call = announcer('s3');

export class S3Bucket implements Bucket {
  readonly #name: string;
  readonly #client = new S3Client({
    ...CLIENT_OPTIONS,
    // An endpoint given by address has no host name for each bucket.
    forcePathStyle: Boolean(process.env.AWS_ENDPOINT_URL_S3 ?? process.env.AWS_ENDPOINT_URL),
    // Every object is authenticated by its seal, and a presigned PUT cannot know its checksum.
    requestChecksumCalculation: 'WHEN_REQUIRED',
    responseChecksumValidation: 'WHEN_REQUIRED',
  });

  constructor(name: string) {
    this.#name = name;
  }

  async get(key: string): Promise<Buffer | undefined> {
    try {
      const { Body } = await this.#client.send(new GetObjectCommand(call('GetObject', this.#at(key))));
      const bytes = await Body?.transformToByteArray();
      return bytes && Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
    } catch (error) {
      if (isAwsError(error, 'NoSuchKey')) return undefined;
      throw error;
    }
  }

  async has(key: string): Promise<boolean> {
    try {
      await this.#client.send(new HeadObjectCommand(call('HeadObject', this.#at(key))));
      return true;
    } catch (error) {
      if (isAwsError(error, 'NotFound')) return false;
      throw error;
    }
  }

  async put(key: string, body: Uint8Array): Promise<void> {
    await this.#client.send(new PutObjectCommand(call('PutObject', { ...this.#at(key), Body: body })));
  }

  async delete(key: string): Promise<void> {
    await this.#client.send(new DeleteObjectCommand(call('DeleteObject', this.#at(key))));
  }

  async list(prefix: string, limit: number): Promise<string[]> {
    const keys: string[] = [];
    let ContinuationToken: string | undefined;
    do {
      const MaxKeys = Math.min(1000, limit - keys.length);
      const input = call('ListObjectsV2', { Bucket: this.#name, Prefix: prefix, MaxKeys, ContinuationToken });
      const page = await this.#client.send(new ListObjectsV2Command(input));
      keys.push(...(page.Contents ?? []).flatMap(({ Key }) => Key ?? []));
      ContinuationToken = page.NextContinuationToken;
    } while (ContinuationToken && keys.length < limit);
    return keys;
  }

  presignGet(key: string): Promise<string> {
    return getSignedUrl(this.#client, new GetObjectCommand(call('GetObject', this.#at(key))), PRESIGNED);
  }

  presignPut(key: string, bytes: number): Promise<string> {
    const input = call('PutObject', { ...this.#at(key), ContentLength: bytes });
    return getSignedUrl(this.#client, new PutObjectCommand(input), PRESIGNED);
  }

  #at(key: string): { Bucket: string; Key: string } {
    return { Bucket: this.#name, Key: key };
  }
}
