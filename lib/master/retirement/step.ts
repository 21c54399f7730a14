import type { Config } from '../config/config.ts';
import type { Master } from '../master.ts';

/** One incarnation of a minion, whose key is gone. */
export interface Retiree {
  readonly id: string;
  readonly incarnation: string;
  readonly retiredAt: number;
  /** Whether the id has been accepted again with another key. What belongs to that successor must stay. */
  readonly hasSuccessor: boolean;
}

export interface RetirementStep {
  /** Stored with a retirement in progress, so it never changes. */
  readonly name: string;
  /** What the step will remove, for the question that `saltern key` asks; `undefined` where it has nothing to do. */
  describe(config: Config): string | undefined;
  /**
   * It may be repeated, and is if it throws. With `againInMs` it runs once more after that long, with the next `round`,
   * and the later steps wait. The first round is 0.
   */
  run(master: Master, retiree: Retiree, round: number): Promise<{ againInMs: number } | undefined>;
}
