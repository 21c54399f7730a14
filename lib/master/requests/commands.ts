/** Every command that a minion can send. Nothing outside these two tables is ever called. */
import { truthy } from '../../salt/python/compare.ts';
import { takeEvents } from '../events/minion-events.ts';
import { FILE_COMMANDS, masterTops } from '../files/commands.ts';
import { peerPublish, peerReturns, peerRun } from '../jobs/peer.ts';
import { takeReturn } from '../jobs/returns.ts';
import { changeMinion } from '../keys/change.ts';
import { deleted } from '../keys/transitions.ts';
import { MINE_COMMANDS } from '../mine/commands.ts';
import { notice } from '../work/notices.ts';
import type { Command, Request } from './request.ts';

const revokeOwnKey: Command = async (master, { load, sender, config }) => {
  const keepData = truthy(load.get('preserve_minion_cache') ?? false);
  const decider = { by: `minion:${sender.id}`, operator: true };
  const revoked =
    config.keys.allowMinionKeyRevoke &&
    (await changeMinion(master, sender.id, (minion, moment) =>
      minion.key?.pem === sender.key ? deleted(minion, decider, moment, keepData) : undefined,
    ));
  return { sealed: revoked };
};

export const SENDERLESS_COMMANDS: ReadonlyMap<string, Command<Request>> = new Map(Object.entries(FILE_COMMANDS));

export const COMMANDS: ReadonlyMap<string, Command> = new Map<string, Command>(
  Object.entries({
    ...MINE_COMMANDS,
    // The renderer is most of this function's code, and most requests do without it.
    _pillar: async (master, request) => (await import('../pillar/command.ts')).servePillar(master, request),
    _master_tops: masterTops,
    _return: takeReturn,
    _minion_event: takeEvents,
    minion_pub: peerPublish,
    pub_ret: peerReturns,
    minion_runner: peerRun,
    revoke_auth: revokeOwnKey,
    // Every 3008 minion sends this at start. Saltern targets minions, and not the resources that they manage.
    _register_resources: async () => ({ sealed: true }),
    async _file_recv(master, { sender }) {
      await notice(master, 'file_recv', `${sender.id} tried cp.push; Saltern takes no files from minions`);
      return { sealed: false };
    },
  } satisfies Record<string, Command>),
);
