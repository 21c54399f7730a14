/** The two ways in which simulated minions reach a master. */
import { randomBytes } from 'node:crypto';
import type { Socket } from 'node:net';
import pLimit from 'p-limit';
import { ClaimLoop } from '../../lib/link/claims.ts';
import { LinkClient } from '../../lib/link/client.ts';
import { LOOPBACK } from '../../lib/local/http.ts';
import type { Carrier } from '../../test/support/simulated-minion.ts';
import type { Site as Ports } from '../../test/support/stack.ts';
import { Requester, subscribe } from './zmq.ts';

export interface Site extends Carrier {
  subscribe(onPublish: (payload: Buffer) => void): Promise<void>;
  close(): Promise<void>;
}

/** So that the sockets of 10,000 minions fit into one process's 20,000 files. */
const REQUEST_SOCKETS = 500;

/** The ports of a relay or a salt-master. Each minion has a subscriber socket of its own. */
export function zmqSite({ retPort, publishPort }: Ports): Site {
  const requester = new Requester(retPort);
  const subscribers: Socket[] = [];
  const limit = pLimit(REQUEST_SOCKETS);
  const request = (envelope: Buffer): Promise<Buffer> => limit(() => requester.request(envelope));
  return {
    signIn: request,
    request,
    async subscribe(onPublish) {
      subscribers.push(await subscribe(publishPort, onPublish));
    },
    async close() {
      requester.close();
      for (const socket of subscribers) socket.destroy();
    },
  };
}

/** One host's own link. The master sees a connector; the client is the relay's, as thousands of Pythons would not fit. */
export function connectorSite(endpoint: string, token: string): Site {
  const secret = randomBytes(32).toString('base64url');
  const client = new LinkClient({ endpoint, token, secret, kind: 'connector', name: 'bench' });
  let claims: ClaimLoop | undefined;
  return {
    signIn: (envelope) => client.signIn(envelope, { publishPort: 4505, source: LOOPBACK }),
    request: (envelope) => client.request(envelope, 1),
    subscribe(publish) {
      claims = new ClaimLoop({ client, publish, subscribers: () => 1, log: () => {}, pingMs: 240_000 });
      return claims.claim();
    },
    async close() {
      await claims?.close();
      client.close();
    },
  };
}
