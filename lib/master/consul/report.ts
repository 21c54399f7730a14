import { fireEvent } from '../events/fire.ts';
import type { Master } from '../master.ts';

/** Says that something stays in the catalog, where removing it would mean a fight with a live agent or a successor. */
export async function reportKept(
  master: Master,
  data: { node: string; service?: string; reason: string },
): Promise<void> {
  master.log.warn('left an entry in the Consul catalog', data);
  await fireEvent(master, { tag: 'saltern/consul/kept', data });
}
