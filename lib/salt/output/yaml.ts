import type { Value } from '../value.ts';
import { dumpYaml } from '../yaml/index.ts';
import { decoded } from './data.ts';
import { printable } from './text.ts';

export function formatYaml(data: Value): string {
  return printable(dumpYaml(decoded(data), { flow: false })).trimEnd();
}
