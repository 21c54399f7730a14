import { SourceError } from '../../salt/source-error.ts';

export interface Place {
  readonly file: string;
  readonly line?: number;
}

/** An error stops a push. A warning is probably a mistake. A note says what Saltern passes over. */
export type Level = 'error' | 'warning' | 'note';

export interface Finding extends Place {
  readonly level: Level;
  readonly message: string;
}

/** Collects what is wrong with an estate, so that one run reports all of it. */
export class Findings {
  readonly #found = new Map<string, Finding>();

  add(level: Level, { file, line }: Place, message: string): void {
    const finding = { level, file, line, message };
    this.#found.set(formatFinding(finding), finding);
  }

  error(place: Place, message: string): void {
    this.add('error', place, message);
  }

  /** Runs `step`, and keeps a fault in a user's file as an error. */
  async attempt<T>(step: () => T | Promise<T>): Promise<T | undefined> {
    try {
      return await step();
    } catch (error) {
      if (!(error instanceof SourceError)) throw error;
      this.error(error, error.reason);
      return undefined;
    }
  }

  /** Errors come last, where a terminal leaves them in view. */
  list(): Finding[] {
    const levels: Level[] = ['note', 'warning', 'error'];
    return [...this.#found.values()].sort(
      (a, b) =>
        levels.indexOf(a.level) - levels.indexOf(b.level) ||
        a.file.localeCompare(b.file) ||
        (a.line ?? 0) - (b.line ?? 0),
    );
  }
}

export function errorsOf(findings: readonly Finding[]): Finding[] {
  return findings.filter((finding) => finding.level === 'error');
}

export function formatFinding({ file, line, level, message }: Finding): string {
  return `${file}${line === undefined ? '' : `:${line}`}: ${level}: ${message}`;
}

export function fault(place: Place, reason: string): SourceError {
  return new SourceError(reason, place.file, place.line);
}
