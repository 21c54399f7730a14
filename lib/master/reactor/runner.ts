import type { Loose, Value } from '../../salt/value.ts';
import type { Config } from '../config/config.ts';
import type { Master } from '../master.ts';
import type { Sender } from '../requests/request.ts';

export interface RunnerCall {
  /** By name: positional arguments have been given the names in `parameters`. */
  readonly args: ReadonlyMap<string, Value>;
  readonly config: Config;
  /** The verified minion that asks through `peer_run`. A reactor's call has none. */
  readonly sender?: Sender;
  /** The same whenever this call is repeated after a fault, so it can name what the call creates. */
  readonly once: string;
  /** Who asks, for the records. */
  readonly user: string;
  /** How many reactions led to this call. */
  readonly depth: number;
}

/** A function that Salt would run on the master. A `Refusal` means that the call is wrong; any other error may pass. */
export interface Runner {
  readonly parameters: readonly string[];
  readonly callers: readonly ('reactor' | 'minion')[];
  run(master: Master, call: RunnerCall): Promise<Loose>;
}
