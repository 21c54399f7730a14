import { formatJson } from '../salt/output/json.ts';
import { formatNested } from '../salt/output/nested.ts';
import { type Loose, toValue } from '../salt/value.ts';
import type { OutputOptions } from './options.ts';
import { paintFor, printFormatted } from './terminal.ts';

/** Prints `data` as `--out` asks. Without `--out`, `forPeople` does the printing, or else Salt's nested outputter. */
export async function show(options: OutputOptions, data: Loose, forPeople?: () => void): Promise<void> {
  if (options.out === 'json') printFormatted(formatJson(data));
  else if (options.out === 'yaml') printFormatted((await import('../salt/output/yaml.ts')).formatYaml(toValue(data)));
  else if (!options.out && forPeople) forPeople();
  else if (options.out !== 'quiet') printFormatted(formatNested(toValue(data), { paint: paintFor() }));
}
