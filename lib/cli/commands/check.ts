import type { Command } from 'commander';
import { EXIT, UsageError } from '../errors.ts';
import { errorsOf } from '../estate/findings.ts';
import { type MapOptions, withMap } from '../estate/options.ts';
import { report } from '../estate/report.ts';
import { examples, type OutputOptions, withOutput } from '../options.ts';
import { show } from '../output.ts';
import { note, print } from '../terminal.ts';
import { count } from '../words.ts';

interface CheckOptions extends OutputOptions, MapOptions {
  readonly id?: string;
  readonly grains?: string;
}

export function register(program: Command): void {
  withMap(withOutput(program.command('check <dir>')))
    .description('make the checks of push with no master, and list every finding')
    .option('--id <id>', "also render this minion's pillar, and print it")
    .option('--grains <file>', "that minion's grains, as YAML or JSON")
    .addHelpText('after', examples('saltern check /etc/salt', 'saltern check . --id web1 --grains web1.json'))
    .action(check);
}

async function check(dir: string, options: CheckOptions): Promise<void> {
  const { id, grains } = options;
  if (grains && id === undefined) throw new UsageError('--grains needs --id');
  const { withEstate } = await import('../estate/read.ts');
  const { previewPillar, readGrains } = await import('../estate/preview.ts');

  await withEstate(dir, options.map, async ({ draft, ...estate }) => {
    const preview =
      draft && id !== undefined
        ? await previewPillar(draft, id, grains ? await readGrains(grains, id) : new Map())
        : undefined;
    const findings = [...estate.findings, ...(preview?.findings ?? [])];
    const errors = errorsOf(findings).length;
    const warnings = findings.filter(({ level }) => level === 'warning').length;
    const summary = `${count(errors, 'error')}, ${count(warnings, 'warning')}`;
    if (errors > 0) process.exitCode = EXIT.failed;
    if (preview?.pillar) {
      report(findings);
      if (findings.length > 0) note(summary);
      return show(options, preview.pillar);
    }
    return show(options, { ok: errors === 0, findings: findings.map((finding) => ({ ...finding })) }, () => {
      report(findings);
      print(summary);
    });
  });
}
