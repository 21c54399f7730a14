import { isUtf8 } from 'node:buffer';
import { createHash, createHmac, randomBytes, randomInt } from 'node:crypto';
import { define, type Native, type Natives } from '../../python/callable.ts';
import { truthy } from '../../python/compare.ts';
import { toBytes } from '../../python/encoding.ts';
import { fail, unsupported } from '../../python/errors.ts';
import { reserveText } from '../../python/limits.ts';
import { asIndex, asText, type Py } from '../../python/objects.ts';
import { str } from '../../python/text.ts';

const SALT_UUID_NAMESPACE = Buffer.from('91633ebf1c865e33935a28061f4b480e', 'hex');

const digest = (algorithm: string, value: Py): string => createHash(algorithm).update(toBytes(value)).digest('hex');
const digestFilter = (algorithm: string): Native => define('instr', (value) => digest(algorithm, value));
const hmac = (text: Py, key: Py): Buffer => createHmac('sha256', toBytes(key)).update(toBytes(text)).digest();
const latin1 = (value: Py): string => Buffer.from(toBytes(value)).toString('latin1');

function uuid(value: Py): Py {
  const bytes = createHash('sha1').update(SALT_UUID_NAMESPACE).update(toBytes(value)).digest();
  bytes.writeUInt8((bytes.readUInt8(6) & 0x0f) | 0x50, 6);
  bytes.writeUInt8((bytes.readUInt8(8) & 0x3f) | 0x80, 8);
  return bytes.toString('hex', 0, 16).replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

/** Python skips what is not base64, and insists on padding. */
function decodeBase64(value: Py): Py {
  const text = latin1(value).replace(/[^A-Za-z0-9+/=]/g, '');
  const end = text.search(/=|$/);
  if (/[^=]/.test(text.slice(end))) unsupported('base64 with padding in the middle');
  if (end % 4 === 1 || text.length < Math.ceil(end / 4) * 4) fail('incorrect base64 padding');
  const bytes = Buffer.from(text, 'base64');
  return isUtf8(bytes) ? bytes.toString() : bytes;
}

const randomHash = define('size? hash_type?', (size = 9_999_999_999, type = null) => {
  const algorithm = truthy(type) ? asText(type) : 'md5';
  if (!/^(md5|sha(1|224|256|384|512))$/.test(algorithm)) unsupported(`the hash '${algorithm}'`);
  if (asIndex(size) < 0) fail('the size cannot be negative');
  return digest(algorithm, String(randomInt(Math.min(asIndex(size) + 1, 2 ** 48 - 1))));
});

export const HASH_FILTERS: Natives = {
  base64_decode: define('instr', decodeBase64),
  base64_encode: define('instr', (value) => Buffer.from(toBytes(value)).toString('base64')),
  gen_mac: define(
    'prefix?',
    (prefix) => str(prefix) + randomBytes(3).toString('hex').toUpperCase().replace(/../g, ':$&'),
  ),
  hmac: define(
    'string shared_secret challenge_hmac',
    (text, key, challenge) => hmac(text, key).toString('base64') === latin1(challenge),
  ),
  hmac_compute: define('string shared_secret', (text, key) => hmac(text, key).toString('hex')),
  md5: digestFilter('md5'),
  rand_str: randomHash,
  random_hash: randomHash,
  random_str: define('size', (given) => {
    const size = asIndex(given) < 0 ? fail('the size cannot be negative') : asIndex(given);
    reserveText(size);
    return randomBytes(size).toString('base64').slice(0, size);
  }),
  sha1: digestFilter('sha1'),
  sha256: digestFilter('sha256'),
  sha512: digestFilter('sha512'),
  uuid: define('val', uuid),
};
