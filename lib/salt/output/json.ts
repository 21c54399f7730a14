import { dumpJson } from '../python/json.ts';
import { type Loose, toValue } from '../value.ts';

export function formatJson(value: Loose, indent = 4): string {
  return dumpJson(toValue(value), { indent, ensureAscii: false });
}
