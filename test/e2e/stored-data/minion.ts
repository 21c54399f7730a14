/** The minion that a stored state directory knows. Its key and its link's secret follow from their names. */
import { LINK_HEADERS, LINK_ROUTES } from '../../../lib/link/protocol.ts';
import { namedKeyPair } from '../../support/named-keys.ts';
import { SimulatedMinion } from '../../support/simulated-minion.ts';

export const masterKeys = () => namedKeyPair('a master, for tests only');

/** A link that was not used for 90 days is forgotten, so it enrols each time, as real ones do. */
export async function linkTo(endpoint: string, token: string) {
  const post = async (route: string, body: Uint8Array | string) => {
    const headers = {
      [LINK_HEADERS.authorization]: `Bearer ${'for-tests-only'.padEnd(43, '-')}`,
      [LINK_HEADERS.publishPort]: '4505',
      [LINK_HEADERS.subscribers]: '1',
    };
    const reply = await fetch(endpoint + route, { method: 'POST', headers, body });
    if (!reply.ok) throw new Error(`${route} answered ${reply.status}: ${await reply.text()}`);
    return Buffer.from(await reply.arrayBuffer());
  };
  await post(LINK_ROUTES.enrol, JSON.stringify({ token, kind: 'relay', name: 'site' }));
  const carrier = {
    signIn: (envelope: Buffer) => post(LINK_ROUTES.auth, envelope),
    request: (envelope: Buffer) => post(LINK_ROUTES.minion, envelope),
  };

  const minion = (id: string) =>
    new SimulatedMinion(carrier, id, { keys: namedKeyPair(`${id}, for tests only`), grains: { role: id } });
  /** The job that waits for this minion, if there is one. */
  const jobFor = async (taker: SimulatedMinion) => {
    const request = { claimId: crypto.randomUUID(), subscribers: 1, newcomers: false };
    const { publishes } = JSON.parse((await post(LINK_ROUTES.claim, JSON.stringify(request))).toString());
    for (const publish of publishes) {
      const job = await taker.receive(Buffer.from(publish, 'base64'));
      if (job && job.get('user') !== 'saltern') return job;
    }
  };
  return { minion, jobFor };
}
