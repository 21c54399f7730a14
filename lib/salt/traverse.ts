import { isDict, type Value } from './value.ts';
import { plainScalar } from './yaml/scalars.ts';

/** Looks up a key such as `users:alice:groups:0`, as `pillar.get` and the grain matcher do. */
export function traverse(data: Value, key: Value, delimiter = ':'): Value | undefined {
  const steps = typeof key === 'string' ? key.split(delimiter) : Array.isArray(key) ? key : [key];
  let found: Value | undefined = data;
  for (const step of steps) {
    if (found === undefined) break;
    found = Array.isArray(found) ? inList(found, step) : inDict(found, step);
  }
  return found;
}

/** A step is first a key of the list's dicts, and only then a position. */
function inList(list: Value[], step: Value): Value | undefined {
  const key = typeof step === 'string' && /^\s*[-+]?\d+\s*$/.test(step) ? Number(step) : step;
  const holder = list.filter(isDict).find((member) => member.has(key));
  if (holder) return holder.get(key);
  return typeof key === 'number' ? list.at(key) : undefined;
}

/** `ports:80` also finds the integer key 80. */
function inDict(data: Value, step: Value): Value | undefined {
  if (!isDict(data)) return undefined;
  if (data.has(step) || typeof step !== 'string' || step === '') return data.get(step);
  const key = step === 'None' ? null : plainScalar(step);
  return key === undefined ? undefined : data.get(key);
}
