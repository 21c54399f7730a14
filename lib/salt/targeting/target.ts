import type { Dict } from '../value.ts';

export const TARGET_TYPES = [
  'glob',
  'pcre',
  'list',
  'grain',
  'grain_pcre',
  'pillar',
  'pillar_pcre',
  'pillar_exact',
  'ipcidr',
  'compound',
  'nodegroup',
] as const;
export type TargetType = (typeof TARGET_TYPES)[number];

export function isTargetType(name: unknown): name is TargetType {
  return TARGET_TYPES.includes(name as TargetType);
}

export interface Candidate {
  readonly id: string;
  readonly grains?: Dict;
  readonly pillar?: Dict;
}

export interface Target {
  /** Whether it reads grains or pillar. */
  readonly needsData: boolean;
  /** The ids that it names, when it is nothing but literal ids. */
  readonly ids?: string[];
  matches(minion: Candidate): boolean;
}

export type Nodegroups = Readonly<Record<string, string | readonly string[]>>;

export interface TargetOptions {
  readonly nodegroups?: Nodegroups;
  readonly delimiter?: string;
  /** For a minion's own queries, where globs would let it guess another's pillar letter by letter. */
  readonly exactPillar?: boolean;
}

/** A target that cannot mean anything. Salt logs these and matches no minion. */
export class TargetError extends Error {
  override readonly name = 'TargetError';
}
