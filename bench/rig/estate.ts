/** What both masters serve, and what a minion must get from it. */
import { createHash } from 'node:crypto';
import type { Loose } from '../../lib/salt/value.ts';

const PILLAR_KEYS = 50;
export const STATES = 200;
const FILES = 50;
const GRAINS = 60;

function times<T>(count: number, make: (n: number) => T): T[] {
  return Array.from({ length: count }, (_, n) => make(n));
}

const fileText = (n: number): string => `setting_${n} = on\n`.repeat(120);

/** A real minion's `target` grain names the folder that the states may write to. */
export const ESTATE: Record<string, string> = {
  'pillar/top.sls': "base:\n  '*':\n    - services\n",
  'pillar/services.sls': `{% for n in range(${PILLAR_KEYS}) %}
service_{{ n }}: {{ grains['id'] }}-{{ grains['kernel'] | lower }}-{{ 8000 + n }}
{% endfor %}
`,
  'salt/top.sls': "base:\n  '*':\n    - site\n",
  'salt/site.sls': `{% for n in range(${FILES}) %}
{{ grains['target'] }}/{{ n }}.conf:
  file.managed:
    - source: salt://files/{{ n }}.conf
{% endfor %}
{% for n in range(${STATES - FILES}) %}
step_{{ n }}: test.succeed_without_changes
{% endfor %}
`,
  ...Object.fromEntries(times(FILES, (n) => [`salt/files/${n}.conf`, fileText(n)])),
};

export const SAMPLE_FILE = { path: 'files/0.conf', hsum: createHash('sha256').update(fileText(0)).digest('hex') };

export function minionId(n: number): string {
  return `web${String(n).padStart(5, '0')}.example.com`;
}

/** About 3 kB, like a small host's. */
export function grainsOf(host: number): Record<string, Loose> {
  const value = (n: number): string => createHash('md5').update(`${host} ${n}`).digest('hex');
  return { kernel: 'Linux', ...Object.fromEntries(times(GRAINS, (n) => [`hardware_fact_${n}`, value(n)])) };
}

export function pillarOf(id: string): Record<string, string> {
  return Object.fromEntries(times(PILLAR_KEYS, (n) => [`service_${n}`, `${id}-linux-${8000 + n}`]));
}
