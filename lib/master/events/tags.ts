/** Which tags a minion may fire. Reactors act on a tag, so one must not pass for the master's or another minion's. */

export const MAX_TAG_BYTES = 1024;

const MASTER_TAGS =
  /^(salt\/(auth|key|run|runner|wheel|cloud|cluster|presence|netapi|batch|reactors|fileserver|stats|syndic|queue)|saltern|minion\/refresh|syndic)(\/|$)/;

export function isValidTag(tag: unknown): tag is string {
  return typeof tag === 'string' && tag !== '' && Buffer.byteLength(tag) <= MAX_TAG_BYTES && !/\p{Cc}/u.test(tag);
}

export function mayFire(id: string, tag: string): boolean {
  if (MASTER_TAGS.test(tag)) return false;
  const [root, family, ...rest] = tag.split('/');
  if (root !== 'salt') return true;
  // `*` crosses `/` in a reactor's glob, so nothing may follow the last part here.
  if (family === 'minion') return rest[0] === id && rest.length <= 2;
  if (family === 'beacon') return rest[0] === id;
  if (family !== 'job') return true;
  const [, kind, owner, ...tail] = rest;
  return (
    ['prog', 'start', 'sub'].includes(kind ?? '') &&
    owner === id &&
    !tail.some((part) => ['ret', 'new', 'timeout'].includes(part))
  );
}

export function isStartTag(id: string, tag: string): boolean {
  return tag === `salt/minion/${id}/start`;
}
