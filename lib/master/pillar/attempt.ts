/** One try at a pillar, and what a minion is told of its outcome. */
import { MissingSls, PillarFault, type PillarRequest } from '../../salt/pillar/index.ts';
import { type Dict, dict, dictOf, isDict, type Value } from '../../salt/value.ts';
import type { Master } from '../master.ts';
import { SourceFailed, SourceUnavailable } from './errors.ts';
import { renderPillar } from './render.ts';

export type Attempt =
  { readonly pillar: Dict } | { readonly fault: PillarFault } | { readonly outage: SourceUnavailable | SourceFailed };

export async function attemptPillar(master: Master, request: PillarRequest): Promise<Attempt> {
  try {
    return { pillar: await renderPillar(master, request) };
  } catch (error) {
    if (error instanceof PillarFault) return { fault: error };
    if (error instanceof SourceUnavailable || error instanceof SourceFailed) return { outage: error };
    throw error;
  }
}

export interface MinionsRequest extends PillarRequest {
  /** It comes from `saltutil.refresh_pillar`, and so names the daemon's own environments. */
  readonly isRefresh: boolean;
}

export function requestOf(id: string, load: Dict): MinionsRequest {
  const override = load.get('pillar_override');
  return {
    id,
    grains: dictOf(load.get('grains')),
    saltenv: envOf(load.get('saltenv') ?? load.get('env')),
    pillarenv: envOf(load.get('pillarenv')),
    override: isDict(override) && override.size > 0 ? override : undefined,
    isRefresh: load.get('clean_cache') === true,
  };
}

/** A minion's YAML config makes a number of an environment such as `2024`. */
function envOf(value: Value | undefined): string | undefined {
  return (typeof value === 'string' && value !== '') || typeof value === 'number' ? String(value) : undefined;
}

/**
 * Text in place of a map makes a minion keep the pillar it has, and makes `salt-call` and state runs fail with that
 * text. `_errors` would wipe the pillar, and `pillar.get` would quietly give nothing.
 */
export function outageText(cause: string): string {
  return `The master could not get all of this pillar, so it sent none: ${cause}`;
}

/** With `safe`, only places are told: a cause may quote data that is meant for another minion. */
export function errorsPillar({ errors }: PillarFault, id: string, safe: boolean): Dict {
  return dict({
    _errors: errors.map((error) => {
      if (!safe || error instanceof MissingSls) return error.message;
      const place = error.line === undefined ? error.file : `${error.file}:${error.line}`;
      return `Rendering ${place} failed. For the cause, run: saltern pillar ${id}`;
    }),
  });
}
