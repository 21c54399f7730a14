import pMap from 'p-map';
import { chunks } from '../../master/parallel.ts';
import type { Client } from '../client.ts';
import { progress, warn } from '../terminal.ts';
import { batches } from './batches.ts';
import type { Chunk, Content } from './content.ts';
import type { MapOptions } from './options.ts';
import { type Draft, type Estate, withEstate } from './read.ts';
import { failOnErrors } from './report.ts';

/** Each chunk is a call to S3, and a request has to end within API Gateway's 29 seconds. */
const BATCH_CHUNKS = 200;
const REQUESTS_AT_ONCE = 4;

export interface PushOptions extends MapOptions {
  readonly message?: string;
  readonly repair?: boolean;
}

export interface Pushed {
  readonly release: string;
  /** False if the master had this release in force already. */
  readonly changed: boolean;
  readonly uploadedBytes: number;
  /** What it was read from, for `--watch`. */
  readonly folders: readonly string[];
}

/** Reads, checks and uploads an estate, and reports its findings on standard error. */
export function pushEstate(client: Client, dir: string, options: PushOptions = {}): Promise<Pushed> {
  return withEstate(dir, options.map, (estate) => push(client, estate, options));
}

async function push(client: Client, estate: Estate, options: PushOptions): Promise<Pushed> {
  failOnErrors(estate.findings, 'nothing was pushed and the release in force stays');
  const draft = estate.draft as Draft;
  const uploadedBytes = await upload(client, draft.content, options);
  const { release, changed, unsigned } = await client.call('push/commit', commitOf(draft, options), {
    repeatable: true,
  });
  if (unsigned)
    warn('master_sign_pubkey is on, and the master has no signature: `saltern import` a folder with master_sign.pem');
  return { release, changed, uploadedBytes, folders: estate.paths };
}

function commitOf({ release, credentials }: Draft, { message }: PushOptions) {
  const values = [...credentials].map(([placeholder, value]) => ({ placeholder, value }));
  return { manifest: release.manifest, credentials: values, message };
}

/** Sends only what the master lacks. */
async function upload(client: Client, content: Content, { repair }: PushOptions): Promise<number> {
  const options = { concurrency: REQUESTS_AT_ONCE };
  const ask = (hashes: string[]) => client.call('push/missing', { hashes, repair }, { repeatable: true });
  const answers = await pMap(chunks([...content.chunks.keys()], BATCH_CHUNKS), ask, options);
  const missing = answers.flatMap((answer) => answer.missing.map((hash) => content.chunks.get(hash) as Chunk));
  const total = bytesOf(missing);
  let sent = 0;
  const send = async (batch: Chunk[]): Promise<void> => {
    await client.call(
      'push/chunks',
      { chunks: await pMap(batch, (chunk) => chunk.read(), options) },
      { repeatable: true },
    );
    sent += bytesOf(batch);
    progress(`uploading: ${Math.floor((100 * sent) / total)}%`);
  };
  await pMap(
    batches(missing, (chunk) => chunk.size, BATCH_CHUNKS),
    send,
    options,
  );
  progress();
  return total;
}

function bytesOf(batch: readonly Chunk[]): number {
  return batch.reduce((sum, chunk) => sum + chunk.size, 0);
}

export function describePush({ release, changed, uploadedBytes }: Pushed): string {
  if (!changed) return `release ${release} is in force already`;
  const size = uploadedBytes < 1e6 ? `${Math.ceil(uploadedBytes / 1e3)} KB` : `${(uploadedBytes / 1e6).toFixed(1)} MB`;
  return `release ${release} is in force (${size} uploaded)`;
}
