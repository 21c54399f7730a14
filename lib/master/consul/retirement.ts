import type { RetirementStep } from '../retirement/step.ts';
import { agentState, readNode } from './catalog.ts';
import { openConsul } from './client.ts';
import { NODE } from './items.ts';
import { nodeNameOf, reasonToKeep } from './policy.ts';
import { removeNode } from './removal.ts';
import { reportKept } from './report.ts';
import { examine } from './zombies.ts';

export const removeConsulNode: RetirementStep = {
  name: 'consul-node',
  describe: (config) => config.consul && 'its Consul node, with its services and checks',

  async run(master, { id, incarnation, hasSuccessor }) {
    const consul = await openConsul(master);
    const name = consul && nodeNameOf(consul.settings, id);
    if (!consul || !name) return undefined;
    const known = await master.store.get(NODE, { minion: id, incarnation });
    const node = await readNode(consul, name);
    // Consul ignores case and Salt does not: WEB1 must not take the node of web1 with it.
    if (node?.Node === name) {
      const agent = await agentState(consul, node);
      const reason = reasonToKeep({ nodeId: node.ID, agent, knownId: known?.item.nodeId, hasSuccessor });
      if (reason) {
        // A successor inherits the old services, and they look healthy again.
        await examine(consul, node, { remove: true });
        await reportKept(master, { node: name, reason });
      } else await removeNode(consul, node);
    }
    if (known) await master.store.remove(NODE, known);
    return undefined;
  },
};
