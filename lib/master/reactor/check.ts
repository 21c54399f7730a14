import { str } from '../../salt/python/text.ts';
import { checkSls, type RenderSettings } from '../../salt/render/index.ts';
import { SourceError } from '../../salt/source-error.ts';
import { dictOf } from '../../salt/value.ts';
import { keyLine, parseYaml } from '../../salt/yaml/index.ts';
import { Refusal } from '../errors.ts';
import { callsOf, parseFunction } from './calls.ts';

/** A call sits one level in, under its ID, and is no item of a list. */
const CALL_LINE = /^[ \t]{1,4}((?:runner|wheel|caller)\.[\w.]+)[ \t]*:?[ \t]*(?:#.*)?$/;

function finding(check: () => unknown, file: string, line: number | undefined): SourceError[] {
  try {
    check();
    return [];
  } catch (error) {
    if (error instanceof Refusal) return [new SourceError(error.message, file, line)];
    throw error;
  }
}

/** What can be seen to be wrong in a reactor SLS without an event. */
export function checkReactorSls(source: string, file: string, settings?: RenderSettings): SourceError[] {
  const findings = checkSls(source, file, settings);
  if (findings.length > 0) return findings;
  if (/\{[{%#]|^#!/.test(source)) {
    const uncommented = source.replace(/\{#[\s\S]*?#\}/g, (comment) => comment.replace(/[^\n]/g, ''));
    return uncommented.split(/\r?\n/).flatMap((text, n) => {
      const call = CALL_LINE.exec(text)?.[1];
      return call ? finding(() => parseFunction(call), file, n + 1) : [];
    });
  }
  return [...dictOf(parseYaml(source, file))].flatMap(([id, body]) =>
    finding(() => callsOf(str(id), body, undefined), file, keyLine(source, [str(id)])),
  );
}
