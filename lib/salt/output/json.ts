import { dumpJson } from '../python/json.ts';
import { str } from '../python/text.ts';
import { Extension, Float, type Loose, toValue, type Value } from '../value.ts';
import { decoded, mapScalars } from './data.ts';
import { printableJson } from './text.ts';

function fitsJson(scalar: Value): boolean {
  if (scalar instanceof Float) return Number.isFinite(scalar.value);
  return !(scalar instanceof Uint8Array || scalar instanceof Extension);
}

/** Strict JSON, on one line if `indent` is 0. What JSON cannot hold becomes the text that Python prints for it. */
export function formatJson(value: Loose, indent = 4): string {
  const data = mapScalars(decoded(toValue(value)), (scalar) => (fitsJson(scalar) ? scalar : str(scalar)));
  return printableJson(dumpJson(data, { indent: indent || undefined, ensureAscii: false }));
}
