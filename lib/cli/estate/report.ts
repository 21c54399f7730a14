import { FailedError } from '../errors.ts';
import { note, warn } from '../terminal.ts';
import { count } from '../words.ts';
import { errorsOf, type Finding, formatFinding } from './findings.ts';

export function report(findings: readonly Finding[]): void {
  for (const finding of findings) (finding.level === 'error' ? warn : note)(formatFinding(finding));
}

/** Reports the findings, and ends the command if one is an error. */
export function failOnErrors(findings: readonly Finding[], consequence: string): void {
  report(findings);
  const errors = errorsOf(findings).length;
  if (errors > 0) throw new FailedError(`${count(errors, 'error')}, so ${consequence}`);
}
