/** What follows a request's last attempt, whether that was made at once or by a worker. */
import { type PillarSettings, pillarenvOf } from '../../salt/pillar/index.ts';
import { dict, type Value } from '../../salt/value.ts';
import type { Config } from '../config/config.ts';
import { fireEvent, hasReactor } from '../events/fire.ts';
import type { Master } from '../master.ts';
import type { Kept } from '../minion-data/kept.ts';
import { type Environments, storeMinionData } from '../minion-data/minion-data.ts';
import type { Stored } from '../store/store.ts';
import { type Attempt, errorsPillar, type MinionsRequest, outageText } from './attempt.ts';
import { awaitRecovery } from './recovery.ts';

/** Gives what the minion gets as its pillar. */
export async function conclude(
  master: Master,
  config: Config,
  request: MinionsRequest,
  attempt: Attempt,
  known?: { stored: Stored<Kept> | undefined },
): Promise<Value> {
  const { id, isRefresh } = request;
  // A minion writes its own override, so a pillar that holds one must not decide what targets the minion.
  const pillar = 'pillar' in attempt && !request.override ? attempt.pillar : undefined;
  const departsFrom = (own: Environments): boolean => !selectAlike(own, request, config.pillar.settings);
  await storeMinionData(master, id, { ...request, pillar }, { known, isRefresh, departsFrom });
  if ('pillar' in attempt) {
    const tag = `minion/refresh/${id}`;
    if (hasReactor(config, tag)) await fireEvent(master, { tag, data: dict({ 'Minion data cache refresh': id }) });
    return attempt.pillar;
  }

  master.metric('PillarFailures', 1);
  if ('fault' in attempt) {
    const [first] = attempt.fault.errors;
    master.log.warn('a pillar does not render', { id, file: first?.file, line: first?.line });
    return errorsPillar(attempt.fault, id, config.pillar.settings.pillar_safe_render_error);
  }
  master.log.warn('a pillar source is down', { id, cause: attempt.outage.name });
  await awaitRecovery(master, id);
  return outageText(attempt.outage.message);
}

/** A state run names the saltenv `base` where its daemon names none. */
function selectAlike(a: Environments, b: Environments, settings: PillarSettings): boolean {
  return pillarenvOf(a, settings) === pillarenvOf(b, settings) && (a.saltenv ?? 'base') === (b.saltenv ?? 'base');
}
