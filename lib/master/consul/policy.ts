import { expand } from '../outbound/pattern.ts';
import type { AgentState } from './catalog.ts';
import type { ConsulSettings } from './config.ts';

export function nodeNameOf({ node }: Pick<ConsulSettings, 'node'>, minion: string): string | undefined {
  return expand(node, { minion, host: minion.split('.')[0] ?? minion })[0];
}

export interface Situation {
  /** Of the node that has the retired minion's name now. */
  readonly nodeId: string;
  readonly agent: AgentState;
  /** The id that this node had while the minion lived, if Saltern saw it. */
  readonly knownId: string | undefined;
  readonly hasSuccessor: boolean;
}

/** Why a retired minion's node must stay, or `undefined` if it may go. */
export function reasonToKeep({ nodeId, agent, knownId, hasSuccessor }: Situation): string | undefined {
  if (knownId !== undefined && knownId !== nodeId) return 'another machine has taken its name';
  // A successor on the same disk, or from a baked image, has the same node id.
  if (hasSuccessor && (knownId === undefined || agent !== 'dead')) return 'the minion has a successor';
  if (knownId === undefined && agent === 'alive') return "its agent is alive, and may be another machine's";
  return undefined;
}
