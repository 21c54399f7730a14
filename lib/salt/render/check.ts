/** What can be found wrong in a file without rendering it for any minion. */
import { saltCalls } from '../jinja/index.ts';
import { SourceError } from '../source-error.ts';
import type { Value } from '../value.ts';
import { parseYaml } from '../yaml/index.ts';
import { refusalOf } from './functions/table.ts';
import { parseJsonSls } from './pipe.ts';
import type { TemplateSource } from './scope.ts';
import { DEFAULT_RENDER_SETTINGS, type RenderSettings } from './settings.ts';
import { pipeOf } from './source.ts';
import { templateOf } from './template.ts';

export function checkSls(source: string, file: string, settings = DEFAULT_RENDER_SETTINGS): SourceError[] {
  return findings(() => {
    if (staticValue({ file, source }, settings) !== undefined) return [];
    return pipeOf({ file, source }, settings.renderer)[0] === 'jinja' ? checkTemplate(source, file, settings) : [];
  });
}

/** For a file that templates import or include. */
export function checkTemplate(source: string, file: string, settings = DEFAULT_RENDER_SETTINGS): SourceError[] {
  return findings(() =>
    saltCalls(templateOf({ file, source }, settings, true)).flatMap(({ name, line }) => {
      const refusal = refusalOf(name);
      return refusal ? [new SourceError(refusal, file, line)] : [];
    }),
  );
}

/** The file's data, if it is the same for every minion. Ciphertext stays as it is. */
export function staticValue(input: TemplateSource, settings: RenderSettings): Value | undefined {
  const [first, second] = pipeOf(input, settings.renderer);
  const parser = first === 'jinja' && !/\{[{%#]/.test(input.source) ? second : first;
  if (parser === 'yaml') return parseYaml(input.source, input.file);
  return parser === 'json' ? parseJsonSls(input.source, input.file) : undefined;
}

export function findings(check: () => SourceError[]): SourceError[] {
  try {
    return check();
  } catch (error) {
    if (error instanceof SourceError) return [error];
    throw error;
  }
}
