/** Salt's patterns for Vault policies and paths: Python format fields, where a list or map gives one result an item. */
import { str } from '../../salt/python/text.ts';
import { isDict, type Value } from '../../salt/value.ts';

interface Field {
  readonly source: string;
  readonly root: string;
  readonly keys: readonly string[];
}

const PIECE = /\{\{|\}\}|\{[^{}]*\}|[^{}]+|[{}]/g;
const FIELD = /^\{(\w+)((?:\[[^\]]+\])*)\}$/;
/** Lists multiply, and a minion chooses its own grains. */
const MAX_RESULTS = 1000;

function parse(pattern: string): (string | Field)[] {
  return (pattern.match(PIECE) ?? []).map((piece) => {
    if (piece === '{{' || piece === '}}') return piece.charAt(0);
    if (!/[{}]/.test(piece)) return piece;
    const [, root, keys = ''] = FIELD.exec(piece) ?? [];
    if (root === undefined) throw new Error(`'${piece}' is not a field such as {minion} or {pillar[role]}`);
    return { source: piece, root, keys: keys ? keys.slice(1, -1).split('][') : [] };
  });
}

/** The names that a pattern draws on, such as `minion` and `pillar`. */
export function rootsOf(pattern: string): string[] {
  return parse(pattern).flatMap((piece) => (typeof piece === 'string' ? [] : [piece.root]));
}

export function checkPattern(pattern: string, allowed: readonly string[]): void {
  const unknown = rootsOf(pattern).find((root) => !allowed.includes(root));
  if (unknown) throw new Error(`{${unknown}} cannot be used here, only ${allowed.map((r) => `{${r}}`).join(', ')}`);
}

function itemsOf(field: Field, values: Record<string, Value>): string[] {
  let value: Value | undefined = values[field.root];
  for (const key of field.keys) {
    const index = /^\d+$/.test(key) ? Number(key) : key;
    if (Array.isArray(value)) value = typeof index === 'number' ? value[index] : undefined;
    else value = isDict(value) ? value.get(index) : undefined;
  }
  if (value === undefined) return [];
  const items = Array.isArray(value) ? value : isDict(value) ? [...value.keys()] : [value];
  return items.map(str).filter((text) => text.trim() !== '');
}

/**
 * A missing or blank value gives no result. A value is never read as a pattern itself.
 * `accept` sees each value before it is put in, and throws to refuse it.
 */
export function expand(
  pattern: string,
  values: Record<string, Value>,
  accept?: (text: string, root: string) => void,
): string[] {
  const pieces = parse(pattern);
  const fields = new Map(
    pieces.flatMap((piece) => (typeof piece === 'string' ? [] : [[piece.source, piece] as const])),
  );
  let choices = [new Map<string, string>()];
  for (const field of fields.values()) {
    const items = itemsOf(field, values);
    for (const item of items) accept?.(item, field.root);
    if (choices.length * items.length > MAX_RESULTS) throw new Error(`it gives more than ${MAX_RESULTS} results`);
    choices = choices.flatMap((choice) => items.map((item) => new Map(choice).set(field.source, item)));
  }
  return choices.map((choice) => pieces.map((p) => (typeof p === 'string' ? p : choice.get(p.source))).join(''));
}
