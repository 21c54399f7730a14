/** Bodies too large for Lambda travel through the bucket. */
import { LINK_HEADERS, MAX_MESSAGE_BYTES, type UploadReply } from '../../link/protocol.ts';
import { PREFIXES } from '../../manifest.ts';
import { Refusal } from '../errors.ts';
import { type Master, randomId } from '../master.ts';

/** In a folder of the link's own, so that no link can name another's upload. */
function uploadKey(link: string, upload: string): string {
  return `${PREFIXES.transfers}in/${link}/${upload}`;
}

export async function offerUpload(master: Master, link: string, bytes: number): Promise<UploadReply> {
  if (bytes > MAX_MESSAGE_BYTES) throw new Refusal(`a message may take ${MAX_MESSAGE_BYTES / 2 ** 20} MB`, 413);
  const upload = randomId(master);
  return { upload, url: await master.bucket.presignPut(uploadKey(link, upload), bytes) };
}

/** The upload stays, as the link may have to send its request again. */
export async function readUpload(master: Master, link: string, upload: string): Promise<Buffer> {
  const body = /^[0-9a-f]{24}$/.test(upload) ? await master.bucket.get(uploadKey(link, upload)) : undefined;
  if (!body) throw new Refusal('there is no such upload');
  return body;
}

/** The headers that send the caller to the body. The body must be sealed already. */
export async function offerDownload(master: Master, body: Uint8Array): Promise<Record<string, string>> {
  const key = `${PREFIXES.transfers}out/${randomId(master)}`;
  await master.bucket.put(key, body);
  return { [LINK_HEADERS.download]: await master.bucket.presignGet(key) };
}
