/** The recorded results, and what is drawn from them. */
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../../scripts/tool-paths.js';
import type { Results } from '../parts/index.ts';
import { bill, load, prices } from './bill.ts';
import { chart } from './chart.ts';
import { partitions } from './partitions.ts';
import { profiles, TABLES } from './tables.ts';
import { targets } from './targets.ts';

const RESULTS = join(ROOT, 'bench/results.json');
const PAGE = join(ROOT, 'docs/performance.md');
const CHART = join(ROOT, 'docs/performance.svg');

function setting(results: Results): string {
  const lines = Object.values(results).map(
    ({ setting: { date, machine, node, salt } }) =>
      `Measured on ${date} on ${machine}, under Linux, with Node ${node} and Salt ${salt}.`,
  );
  return [...new Set(lines)].join('\n');
}

const BLOCKS = { ...TABLES, setting, targets, profiles, partitions, bill, prices, load };

export function recorded(): Results {
  return JSON.parse(readFileSync(RESULTS, 'utf8'));
}

/** The text of each file that shows these results, by path. The page keeps what is outside its marked blocks. */
export function drawn(results: Results): Record<string, string> {
  const page = readFileSync(PAGE, 'utf8').replace(
    /<!-- results: ([\w-]+) -->\n[\s\S]*?<!-- end -->/g,
    (_, name: keyof typeof BLOCKS) => `<!-- results: ${name} -->\n${BLOCKS[name](results)}\n<!-- end -->`,
  );
  return { [PAGE]: page, [CHART]: chart(results) };
}

export function record(results: Results): void {
  const rounded = (_: string, value: unknown): unknown =>
    typeof value === 'number' && !Number.isInteger(value) ? Number(value.toPrecision(4)) : value;
  writeFileSync(RESULTS, `${JSON.stringify(results, rounded, 2)}\n`);
  for (const [path, text] of Object.entries(drawn(recorded()))) writeFileSync(path, text);
}
