/** Compiles a file's Jinja with the options of the master config and of its own `#jinja2:` line. */
import { LRUCache } from 'lru-cache';
import { compileTemplate, type Template } from '../jinja/index.ts';
import { SourceError } from '../source-error.ts';
import type { TemplateSource } from './scope.ts';
import type { RenderSettings } from './settings.ts';

const OPTIONS_LINE = /^(#!(?!\/).*\r?\n)?#jinja2:(.*)(?:\r?\n|$)/;

/** Options that may be named only with these values, which are Jinja's defaults. */
const FIXED_OPTIONS: Readonly<Record<string, unknown>> = {
  block_start_string: '{%',
  block_end_string: '%}',
  variable_start_string: '{{',
  variable_end_string: '}}',
  comment_start_string: '{#',
  comment_end_string: '#}',
  line_statement_prefix: null,
  line_comment_prefix: null,
  newline_sequence: '\n',
  keep_trailing_newline: false,
};

const templates = new LRUCache<string, Map<string, Template>>({
  maxSize: 8_000_000,
  sizeCalculation: (_, source) => source.length + 1,
});

/** `isSls` is false for a top file, which takes `jinja_env` in place of `jinja_sls_env`. */
export function templateOf({ file, source }: TemplateSource, settings: RenderSettings, isSls: boolean): Template {
  const own = ownOptions(source);
  const options: Record<string, unknown> = {
    ...(isSls ? settings.jinja_sls_env : settings.jinja_env),
    ...(settings.jinja_trim_blocks && { trim_blocks: true }),
    ...(settings.jinja_lstrip_blocks && { lstrip_blocks: true }),
    ...own,
  };
  const { trim_blocks, lstrip_blocks, ...others } = Object.fromEntries(
    Object.entries(options).map(([name, value]) => [name.toLowerCase(), value]),
  );
  for (const [name, value] of Object.entries(others)) {
    if (Object.hasOwn(FIXED_OPTIONS, name) && FIXED_OPTIONS[name] !== value) {
      throw new SourceError(`the Jinja option ${name} is not supported`, file, own && 1);
    }
  }

  const [trimBlocks, lstripBlocks] = [Boolean(trim_blocks), Boolean(lstrip_blocks)];
  const variant = `${trimBlocks} ${lstripBlocks} ${file}`;
  const variants = templates.get(source) ?? new Map<string, Template>();
  let template = variants.get(variant);
  if (!template) {
    // Salt removes the options line. A comment does the same, and keeps the line numbers.
    const text = own ? source.replace(OPTIONS_LINE, `$1{#${trimBlocks ? '#}\n' : '\n#}'}`) : source;
    template = compileTemplate(text, file, { trimBlocks, lstripBlocks });
    templates.set(source, variants.set(variant, template));
  }
  return template;
}

/** Salt takes the line for an ordinary comment unless it holds a JSON object. */
function ownOptions(source: string): object | undefined {
  const json = OPTIONS_LINE.exec(source)?.[2];
  if (!json?.trim().startsWith('{')) return undefined;
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}
