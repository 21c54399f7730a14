import type { KeyPath } from '../../master/config/fields.ts';
import type { EstateOptions } from '../../master/config/schema.ts';
import type { Findings, Level } from './findings.ts';
import type { EstatePaths } from './paths.ts';

/** What each step of reading an estate works with. */
export interface Reading {
  readonly options: EstateOptions;
  readonly paths: EstatePaths;
  readonly findings: Findings;
  /** A private folder, removed afterwards. */
  readonly scratch: string;
  /** Reports a finding at the line of a config key. */
  say(level: Level, at: KeyPath, message: string): void;
}
