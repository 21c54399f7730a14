import { type Loose, toPlain } from '../../salt/value.ts';
import { Refusal, Unavailable } from '../errors.ts';
import type { Master } from '../master.ts';
import type { Runner, RunnerCall } from '../reactor/runner.ts';
import type { Sender } from '../requests/request.ts';
import { schedule } from '../work/prompt.ts';
import { readNode } from './catalog.ts';
import { Consul, NOT_CONFIGURED } from './client.ts';
import { REMOVAL } from './items.ts';
import { nodeNameOf } from './policy.ts';
import { remove } from './removal.ts';
import { removalOf } from './request.ts';

async function deregister(master: Master, { args, config, sender, once }: RunnerCall): Promise<Loose> {
  if (!config.consul) throw new Refusal(NOT_CONFIGURED);
  const { settings } = config.consul;
  const given = Object.fromEntries([...args].map(([name, value]) => [name, toPlain(value)]));
  if (sender) {
    // A 503 would leave the minion waiting out its timeout, with no word of the cause.
    return forMinion(new Consul(master, config.consul, config), sender, given).catch((error) => {
      throw error instanceof Unavailable ? new Refusal(error.message) : error;
    });
  }

  const { minion, node } = given;
  if (minion != null && node != null) throw new Refusal('give node or minion, not both');
  const removal = removalOf({ ...given, node: minion == null ? node : nodeNameOf(settings, String(minion)) });
  const now = master.now();
  await schedule(master, REMOVAL, { id: once, removal, dueAt: now, expiresAt: now });
  return { node: removal.node, scheduled: true };
}

async function forMinion(consul: Consul, { id }: Sender, given: Record<string, unknown>): Promise<Loose> {
  const own = nodeNameOf(consul.settings, id);
  const removal = removalOf({ ...given, node: given.node ?? own });
  const isOwn = removal.node === own && (given.minion ?? id) === id;
  // Consul ignores case and Salt does not: WEB1 must not reach the node of web1.
  if (!isOwn || ((await readNode(consul, own))?.Node ?? own) !== own) {
    throw new Refusal(`${id} may deregister only from its own node, ${own}`, 403);
  }
  return remove(consul, removal);
}

export const CONSUL_RUNNERS: Record<string, Runner> = {
  'consul.deregister': {
    parameters: ['service', 'node', 'minion', 'all', 'token'],
    callers: ['reactor', 'minion'],
    run: deregister,
  },
};
