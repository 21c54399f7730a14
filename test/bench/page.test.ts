import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { drawn, recorded } from '../../bench/report/page.ts';

test('the page and the chart show the recorded results', () => {
  for (const [path, text] of Object.entries(drawn(recorded()))) expect(readFileSync(path, 'utf8')).toBe(text);
});
