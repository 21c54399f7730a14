/** A large reply waits in the bucket, and nothing is stored there unsealed. Its key comes with the reply's headers. */
import { Keyring } from '../store/keyring.ts';

export const DOWNLOAD_KEY_HEADER = 'x-saltern-download-key';

export function sealDownload(body: Uint8Array, key: string): Buffer {
  return new Keyring(key).seal(body, 'download');
}

export function unsealDownload(sealed: Uint8Array, key: string): Buffer {
  return new Keyring(key).unseal(sealed, 'download');
}
