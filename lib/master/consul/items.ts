import { defineKind, type Item } from '../store/kind.ts';

/** What to take out of the catalog: one service, by id or name, or with `all` the whole node. */
export type Removal = { node: string; token?: string | undefined } & ({ service: string } | { all: true });

/** A reactor's call, which waits here for a function that holds Consul's credentials. */
export interface RemovalItem extends Item {
  id: string;
  removal: Removal;
}

export const REMOVAL = defineKind<RemovalItem, 'id'>('consul-removal', ({ id }) => [id, 'removal'], 'retries');

/** A later look at something that was removed: a live agent puts back what it still has at its next sync. */
export interface RecheckItem extends Item {
  node: string;
  nodeId: string;
  /** Without it, the whole node. */
  service?: string | undefined;
  round: number;
}

export const RECHECK = defineKind<RecheckItem, 'node' | 'service'>(
  'consul-recheck',
  ({ node, service }) => [node, service === undefined ? 'node' : `service#${service}`],
  'retries',
);

/** The Consul node of one incarnation of a minion, as it was when that minion was known to live. */
export interface NodeItem extends Item {
  minion: string;
  incarnation: string;
  aliveAt: number;
  nodeId?: string | undefined;
}

export const NODE = defineKind<NodeItem, 'minion' | 'incarnation'>(
  'consul-node',
  ({ minion, incarnation }) => [minion, incarnation],
  'retries',
);

/** The one recurring item of `remove_zombies`. */
export interface ScanItem extends Item {
  /** The last node of the previous page. */
  after?: string | undefined;
}

export const SCAN = defineKind<ScanItem, never>('consul-scan', () => ['zombies', 'scan'], 'retries');
