/**
 * msgpack as Salt writes it. The npm codecs read 1.0 as 1 and decode Salt's binary strings as text, so neither
 * ciphertext nor a pillar would survive them.
 */

export { pack } from './pack.ts';
export { MAX_DEPTH, MsgpackError, unpack, unpackPlain } from './unpack.ts';
