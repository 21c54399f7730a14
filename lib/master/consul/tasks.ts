import { MINUTE, SECOND } from '../time.ts';
import type { AnyTask, Task } from '../work/task.ts';
import { agentState, deleteNode, hasService, readNode } from './catalog.ts';
import { openConsul, requireConsul } from './client.ts';
import {
  NODE,
  type NodeItem,
  RECHECK,
  REMOVAL,
  type RecheckItem,
  type RemovalItem,
  SCAN,
  type ScanItem,
} from './items.ts';
import { nodeNameOf } from './policy.ts';
import { remove } from './removal.ts';
import { reportKept } from './report.ts';
import { examine, scan } from './zombies.ts';

/** After this, a sign of life says nothing about who has the node's name. */
const PROOF_MS = MINUTE;
const MAX_ROUNDS = 3;

const removeForReactor: Task<RemovalItem> = {
  kind: REMOVAL,
  droppable: true,
  describe: ({ removal }) =>
    `remove ${'all' in removal ? 'node' : `${removal.service} on`} ${removal.node} from Consul`,
  async step(master, { removal }) {
    await remove(await requireConsul(master), removal);
    return 'remove';
  },
};

const recheck: Task<RecheckItem> = {
  kind: RECHECK,
  droppable: true,
  describe: ({ node, service }) =>
    `verify that ${service === undefined ? 'node' : `${service} on`} ${node} is gone from Consul`,
  async step(master, { node: name, nodeId, service, round }) {
    const consul = await openConsul(master);
    const node = consul && (await readNode(consul, name));
    if (!consul || !node || node.ID !== nodeId) return 'remove';
    if (service !== undefined && !(await hasService(consul, node, service))) return 'remove';

    const agent = await agentState(consul, node);
    // What is back may have been deployed anew, so it goes again only with proof that nothing runs it.
    const isGone =
      service === undefined
        ? agent === 'dead' && (await deleteNode(consul, node))
        : (await examine(consul, node, { remove: true, only: service })).zombies.some(({ removed }) => removed);
    if (isGone && round + 1 < MAX_ROUNDS) {
      return { round: round + 1, dueAt: master.now() + consul.settings.verifyAfterSeconds * SECOND };
    }
    const reason = agent === 'alive' ? 'it came back, and its agent is alive' : 'something registered it again';
    await reportKept(master, { node: name, service, reason });
    return 'remove';
  },
};

const learnNode: Task<NodeItem> = {
  kind: NODE,
  describe: ({ minion }) => `learn the Consul node of ${minion}`,
  async step(master, { minion, aliveAt }) {
    const consul = master.now() - aliveAt < PROOF_MS ? await openConsul(master) : undefined;
    const name = consul && nodeNameOf(consul.settings, minion);
    if (!consul || !name) return {};
    const node = await readNode(consul, name);
    // A dead agent under a live minion's name is a predecessor's.
    return node?.Node === name && (await agentState(consul, node)) !== 'dead' ? { nodeId: node.ID } : {};
  },
};

const removeZombies: Task<ScanItem> = {
  kind: SCAN,
  describe: () => 'remove Consul zombies',
  async step(master, { after }) {
    const consul = await openConsul(master);
    const every = consul?.settings.removeZombiesSeconds;
    if (!consul || !every) return 'remove';
    const { zombies, unchecked, next } = await scan(consul, { remove: true, after });
    const stuck = zombies.filter(({ removed }) => !removed).length;
    if (stuck + unchecked.length > 0) {
      master.log.warn('`saltern consul zombies` has more to say', {
        notRemoved: stuck,
        uncheckedNodes: unchecked.length,
      });
    }
    return { after: next, dueAt: master.now() + (next === undefined ? every * SECOND : 0) };
  },
};

export const CONSUL_TASKS: AnyTask[] = [removeForReactor, recheck, learnNode, removeZombies];
