import { str } from '../../salt/python/text.ts';
import { SourceError } from '../../salt/source-error.ts';
import { type Dict, isDict, textOf, type Value } from '../../salt/value.ts';
import type { Config } from '../config/config.ts';
import { Refusal } from '../errors.ts';
import { reactorFiles } from '../events/fire.ts';
import type { Master } from '../master.ts';
import { reactorSource } from '../releases/current.ts';
import { type Call, callsOf } from './calls.ts';

export interface Plan {
  calls: (Call & { file: string })[];
  /** One file's fault does not keep the other files' calls from being made. */
  faults: string[];
}

async function renderFile(master: Master, config: Config, file: string, tag: string, data: Dict): Promise<Dict> {
  const { renderSls } = await import('../../salt/render/index.ts');
  const source = await reactorSource(master, file);
  if (!source) throw new SourceError('it is not in the release', file);
  const rendered = await renderSls(source, {
    variables: { tag, data },
    load: (name) => reactorSource(master, name),
    settings: config.pillar.settings,
    nodegroups: config.nodegroups,
    untrusted: true,
  });
  if (rendered !== null && !isDict(rendered)) throw new SourceError('it does not render to a mapping of IDs', file);
  return rendered ?? new Map();
}

/** Renders every SLS that the tag matches. As in Salt, an ID in a later file replaces the same ID in an earlier one. */
export async function planReaction(master: Master, config: Config, tag: string, data: Dict): Promise<Plan> {
  const plan: Plan = { calls: [], faults: [] };
  const declared = new Map<string, { file: string; body: Value }>();
  for (const file of reactorFiles(config, tag)) {
    try {
      for (const [id, body] of await renderFile(master, config, file, tag, data)) declared.set(str(id), { file, body });
    } catch (error) {
      if (!(error instanceof SourceError)) throw error;
      plan.faults.push(error.message);
    }
  }
  for (const [id, { file, body }] of declared) {
    try {
      plan.calls.push(...callsOf(id, body, textOf(data.get('id'))).map((call) => ({ ...call, file })));
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      plan.faults.push(`${file}: ${id}: ${error.message}`);
    }
  }
  return plan;
}
