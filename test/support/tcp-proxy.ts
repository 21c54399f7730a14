import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';

/** Stands between a link and either of its peers, as a load balancer does. */
export async function startTcpProxy(port: number, { idleMs = 0 } = {}) {
  const sockets = new Set<Socket>();
  const proxy = {
    port: 0,
    accepted: 0,
    /** How often a client has sent something. */
    chunksUp: 0,
    refusing: false,
    cut() {
      for (const socket of sockets) socket.destroy();
    },
    close() {
      server.close();
      proxy.cut();
    },
  };
  const server = createServer((client) => {
    if (proxy.refusing) return void client.destroy();
    proxy.accepted++;
    const upstream = connect(port, '127.0.0.1');
    client.on('data', () => proxy.chunksUp++).setTimeout(idleMs, () => client.destroy());
    for (const [from, to] of [
      [client, upstream],
      [upstream, client],
    ]) {
      sockets.add(from);
      from.on('error', () => {}).pipe(to);
      from.on('close', () => {
        sockets.delete(from);
        to.destroy();
      });
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  proxy.port = (server.address() as AddressInfo).port;
  return proxy;
}
