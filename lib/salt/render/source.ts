/** What a file's bytes, name and first lines say about how to render it. */
import { isUtf8 } from 'node:buffer';
import { posix } from 'node:path';
import { SourceError } from '../source-error.ts';
import type { TemplateSource } from './scope.ts';

const RENDERERS = ['jinja', 'yaml', 'json', 'gpg'] as const;
export type Renderer = (typeof RENDERERS)[number];

const OLD_NAMES: Readonly<Record<string, string>> = { yaml_jinja: 'jinja|yaml', json_jinja: 'jinja|json' };

/** Salt reads UTF-8 and nothing else. A BOM stays in the text, as it does there. */
export function decodeSource(bytes: Uint8Array, file: string): string {
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  if (isUtf8(buffer)) return buffer.toString();
  const lines = buffer.toString('latin1').split('\n');
  const damaged = lines.findIndex((line) => !isUtf8(Buffer.from(line, 'latin1')));
  throw new SourceError('this line is not UTF-8 text; save the file as UTF-8', file, damaged + 1);
}

/** The renderers of the `#!` line, or else of `fallback`. */
export function pipeOf({ file, source }: TemplateSource, fallback: string): Renderer[] {
  if (/^\ufeff#!.*gpg/.test(source)) {
    throw new SourceError('a BOM hides the #! line, so nothing would be decrypted; save the file without one', file, 1);
  }
  const line = (/^#!(?!\/)(.*)/.exec(source)?.[1] ?? fallback).trim();
  return (Object.hasOwn(OLD_NAMES, line) ? (OLD_NAMES[line] as string) : line).split('|').map((part) => {
    const renderer = RENDERERS.find((name) => name === part.trim());
    if (renderer) return renderer;
    throw new SourceError(`the renderer '${part.trim()}' is not supported; use ${RENDERERS.join(', ')}`, file, 1);
  });
}

/** Salt's variables that tell a template where it is. `path` starts at the root of the tree. */
export function slsVariables(path: string, sls: string): Record<string, string> {
  const tplfile = sls ? path : posix.basename(path);
  const tpldir = posix.dirname(tplfile);
  const slspath = tpldir === '.' ? '' : tpldir;
  return {
    sls,
    tplpath: path,
    tplfile,
    tpldir,
    tpldot: slspath.replaceAll('/', '.'),
    slspath,
    slsdotpath: slspath.replaceAll('/', '.'),
    slscolonpath: slspath.replaceAll('/', ':'),
    sls_path: slspath.replaceAll('/', '_'),
  };
}
