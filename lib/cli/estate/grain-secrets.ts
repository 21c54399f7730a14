/** Finds secrets that a pillar hands out by grains. It reads lines and renders nothing, so it can miss some. */
import type { SourceFile } from '../../master/releases/tree.ts';
import { fnmatch } from '../../salt/targeting/glob.ts';

const SECRET_KEY = /^[\s-]*[\w.-]*(passw(or)?d|passphrase|secret|token|private_?key|api_?key)s?['"]?\s*:\s*\S/i;
const SECRET_SOURCE = /BEGIN PGP MESSAGE|PRIVATE KEY-----|vault\.read_secret|sdb\.get/;

/** The master forces the `id` grain, so that one is safe. */
const GRAINS = /\bgrains(?!\[['"]id['"]\]|\.id\b|\.get['"\]]*\(['"]id['"])[.[]/;
const GRAIN_TARGET = /\b[GP]@(?!id:)/;

export interface GrainSecret {
  readonly line: number;
  readonly what: string;
}

interface Line {
  readonly text: string;
  readonly number: number;
  /** It is inside a Jinja `if` or `for` that reads grains. */
  readonly conditional: boolean;
}

/** For a top file, `neighbours` are the files of its environment. */
export function secretsByGrains(source: SourceFile, neighbours?: ReadonlyMap<string, SourceFile>): GrainSecret[] {
  const lines = linesOf(source);
  if (neighbours) return inTop(lines, neighbours);
  const found = lines.find(
    ({ text, conditional }) => (conditional && isSecret(text)) || (SECRET_SOURCE.test(text) && GRAINS.test(text)),
  );
  return found ? [{ line: found.number, what: 'this secret is selected' }] : [];
}

function isSecret(line: string): boolean {
  return SECRET_KEY.test(line) || SECRET_SOURCE.test(line);
}

function linesOf({ content }: SourceFile): Line[] {
  const blocks: boolean[] = [];
  return new TextDecoder()
    .decode(content)
    .split(/\r?\n/)
    .map((written, index) => {
      const text = written.replace(/^\s*#.*/, '');
      for (const [, tag, test = ''] of text.matchAll(/\{%[-+]?\s*(if|for|elif|endif|endfor)\b([^%]*)/g)) {
        if (tag === 'if' || tag === 'for') blocks.push(GRAINS.test(test));
        else if (tag === 'elif') blocks.push(blocks.pop() || GRAINS.test(test));
        else blocks.pop();
      }
      return { text, number: index + 1, conditional: blocks.includes(true) };
    });
}

/** A target, with the list that may follow it on the same line. */
const TARGET = /^\s+([^-\s].*):\s*(?:\[(.*)\])?\s*(?:#.*)?$/;

function inTop(lines: readonly Line[], files: ReadonlyMap<string, SourceFile>): GrainSecret[] {
  const targets: { expression: string; items: Line[] }[] = [];
  for (const line of lines) {
    const [, expression, inline] = TARGET.exec(line.text) ?? [];
    if (expression) targets.push({ expression, items: [] });
    const items = inline?.split(',') ?? /^\s*- ([^#]+)/.exec(line.text)?.slice(1) ?? [];
    targets.at(-1)?.items.push(...items.map((text) => ({ ...line, text: text.trim() })));
  }
  return targets.flatMap(({ expression, items }) => {
    const byGrains = GRAIN_TARGET.test(expression) || items.some(({ text }) => /match:\s*['"]?grain/.test(text));
    return items.flatMap(({ text, number, conditional }) => {
      const secret = (byGrains || conditional || GRAINS.test(text)) && secretFile(text, files);
      return secret ? [{ line: number, what: `${secret} holds a secret, and is selected` }] : [];
    });
  });
}

/** A file with a secret that this item of a top file may name. */
function secretFile(item: string, files: ReadonlyMap<string, SourceFile>): string | undefined {
  const path = item
    .replace(/\{\{.*?\}\}/g, '*')
    .replace(/['"]/g, '')
    .replaceAll('.', '/');
  const isNamed = (file: string): boolean => fnmatch(file, `${path}.sls`) || fnmatch(file, `${path}/init.sls`);
  return [...files].find(([file, source]) => isNamed(file) && linesOf(source).some(({ text }) => isSecret(text)))?.[0];
}
