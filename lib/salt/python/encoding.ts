import { isUtf8 } from 'node:buffer';
import { fail, unsupported } from './errors.ts';
import { asText, type Py, unmarked, wrongType } from './objects.ts';

function codecOf(encoding: Py): 'utf8' | 'ascii' | 'latin1' {
  const name = asText(encoding).toLowerCase().replace(/[-_]/g, '').replace('iso88591', 'latin1');
  return name === 'utf8' || name === 'ascii' || name === 'latin1' ? name : unsupported(`the encoding '${name}'`);
}

const BEYOND = { utf8: /\p{Cs}/u, ascii: /\P{ASCII}/u, latin1: /[\u0100-\uffff]/ };

export function encode(text: string, encoding: Py = 'utf8'): Uint8Array {
  const codec = codecOf(encoding);
  return BEYOND[codec].test(text) ? fail(`text cannot be encoded as ${codec}`) : Buffer.from(text, codec);
}

export function decode(bytes: Uint8Array, encoding: Py = 'utf8'): string {
  const codec = codecOf(encoding);
  const valid = codec === 'latin1' || (codec === 'utf8' ? isUtf8(bytes) : bytes.every((byte) => byte < 0x80));
  return valid ? Buffer.from(bytes).toString(codec) : fail(`bytes cannot be decoded as ${codec}`);
}

export function toBytes(given: Py): Uint8Array {
  const value = unmarked(given);
  if (value instanceof Uint8Array) return value;
  return typeof value === 'string' ? encode(value) : wrongType(value, 'a str or bytes');
}
