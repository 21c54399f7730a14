/**
 * Keeps what a template prints from becoming YAML structure. Jinja writes a marker in the text's place, and the text is
 * put back only after the YAML has been parsed, inside the one scalar where the marker landed.
 */
import { randomInt } from 'node:crypto';
import { deepCopy } from '../merge.ts';
import { parseJson } from '../python/json.ts';
import { isDict, type Value } from '../value.ts';
import { parseYaml, plainScalar } from '../yaml/index.ts';

interface Printed {
  readonly text: string;
  readonly value: Value;
  readonly serialised: boolean;
}

const WORD = /^[A-Za-z][\w./-]*$/;

export class Quarantine {
  /** Random, so that data cannot name another value's marker; digits, so that `upper` and `lower` leave it alone. */
  readonly #prefix = `\ue000${randomInt(2 ** 47)}.`;
  readonly #markers = new RegExp(`${this.#prefix}\\d+\ue001`, 'g');
  readonly #printed = new Map<string, Printed>();

  readonly print = (text: string, value: Value, origin: 'value' | 'serialised' | 'rendered'): string => {
    // A macro's output is the operator's text, and what it printed is marked already.
    if (origin === 'rendered') return text;
    if (origin === 'value' && isHarmless(text, value)) return text;
    const marker = `${this.#prefix}${this.#printed.size}\ue001`;
    this.#printed.set(marker, {
      text: this.restore(text),
      value: deepCopy(value),
      serialised: origin === 'serialised',
    });
    return marker;
  };

  /** A list, a dict or the output of `| json` that stands alone and unquoted is still a structure, within its scalar. */
  readonly parse = (yaml: string, file: string): Value =>
    parseYaml(yaml, file, (text, plain) => {
      if (!text.includes(this.#prefix)) return undefined;
      const printed = plain ? this.#printed.get(text) : undefined;
      if (printed?.serialised) {
        // `| yaml(False) | indent` leaves its first line to the template's own indentation.
        const at = yaml.indexOf(text);
        return parseSerialised(' '.repeat(at - yaml.lastIndexOf('\n', at) - 1) + printed.text, file);
      }
      return printed && (isDict(printed.value) || Array.isArray(printed.value)) ? printed.value : this.restore(text);
    });

  restore(text: string): string {
    return text.replace(this.#markers, (marker) => this.#printed.get(marker)?.text ?? marker);
  }
}

/** JSON may hold characters that YAML does not allow. */
function parseSerialised(text: string, file: string): Value {
  try {
    return parseJson(text);
  } catch {
    return parseYaml(text, file);
  }
}

function isHarmless(text: string, value: Value): boolean {
  if (typeof value !== 'string' && /^-?[\w.+-]+$/.test(text)) return true;
  return WORD.test(text) && plainScalar(text) === text;
}
