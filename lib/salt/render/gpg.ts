/** The `gpg` renderer: replaces each PGP message, in any string of the value, with its plain text. */
import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { SourceError } from '../source-error.ts';
import { isDict, type Value } from '../value.ts';
import type { Scope } from './scope.ts';

const MESSAGE = /(-----BEGIN PGP MESSAGE-----.*?-----END PGP MESSAGE-----)/s;

/** By keys and message. Decrypting takes far longer than all the rest of a pillar. */
const decrypted = new LRUCache<string, Uint8Array>({
  maxSize: 16_000_000,
  sizeCalculation: (plain, key) => plain.length + key.length,
});

export function decryptValue(
  value: Value,
  file: string,
  { fetches, sources }: Pick<Scope, 'fetches' | 'sources'>,
): Value {
  const messages = new Set<string>();
  mapStrings(value, (text) => {
    for (const [at, piece] of text.split(MESSAGE).entries()) if (at % 2 === 1) messages.add(piece);
    return text;
  });
  if (messages.size === 0) return value;

  const plain = fetches.now(`gpg ${[...messages].join()}`, async () =>
    decryptAll([...messages], (await sources.gpgKeys?.()) ?? [], file),
  );
  return mapStrings(value, (text) => {
    const pieces = text.split(MESSAGE);
    if (pieces.length === 1) return text;
    const bytes = Buffer.concat(pieces.map((piece) => plain.get(piece) ?? Buffer.from(piece)));
    const trimmed = bytes.subarray(0, bytes.findLastIndex((byte) => byte !== 0x0a) + 1);
    return isUtf8(trimmed) ? trimmed.toString() : trimmed;
  });
}

async function decryptAll(messages: string[], keys: string[], file: string): Promise<Map<string, Uint8Array>> {
  if (keys.length === 0) throw new SourceError('it holds a PGP message, but no key was pushed; set gpg_keydir', file);
  const openpgp = await import('openpgp');
  const keysId = createHash('sha256').update(keys.join()).digest('hex');
  const result = new Map<string, Uint8Array>();
  for (const armored of messages) {
    try {
      let plain = decrypted.get(keysId + armored);
      if (!plain) {
        const rings = await Promise.all(keys.map((armoredKeys) => openpgp.readPrivateKeys({ armoredKeys })));
        const message = await openpgp.readMessage({ armoredMessage: armored.replaceAll('\\n', '\n') });
        plain = (await openpgp.decrypt({ message, decryptionKeys: rings.flat(), format: 'binary' })).data as Uint8Array;
        decrypted.set(keysId + armored, plain);
      }
      result.set(armored, plain);
    } catch (error) {
      throw new SourceError(`a PGP message cannot be decrypted: ${(error as Error).message}`, file);
    }
  }
  return result;
}

function mapStrings(value: Value, change: (text: string) => Value): Value {
  if (typeof value === 'string') return change(value);
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, change));
  return isDict(value) ? new Map([...value].map(([key, item]) => [key, mapStrings(item, change)])) : value;
}
