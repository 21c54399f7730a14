import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:net';
import * as z from 'zod';

/** They are fixed at installation, because Salt looks for its master at the `publish_port` in its config. */
const ports = z.object({ retPort: z.int(), publishPort: z.int() });
export type Ports = z.infer<typeof ports>;

/** Differs between the minions of one host, and lies below the ports that outgoing connections take. */
export function usualPorts(configDir: string): Ports {
  const publishPort = 20_000 + 2 * (createHash('sha256').update(configDir).digest().readUInt32BE() % 4_000);
  return { publishPort, retPort: publishPort + 1 };
}

/** Those of an earlier installation, which a running minion still dials; otherwise the first free pair. */
export async function portsOnThisHost(configDir: string, settingsFile: string): Promise<Ports> {
  const earlier = await readFile(settingsFile, 'utf8')
    .then((text) => ports.parse(JSON.parse(text)))
    .catch(() => undefined);
  if (earlier) return earlier;
  let { publishPort } = usualPorts(configDir);
  while ((await isTaken(publishPort)) || (await isTaken(publishPort + 1))) publishPort += 2;
  return { publishPort, retPort: publishPort + 1 };
}

async function isTaken(port: number): Promise<boolean> {
  const server = createServer().listen(port, '127.0.0.1');
  try {
    await once(server, 'listening');
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EADDRINUSE') return true;
    throw error;
  }
  await once(server.close(), 'close');
  return false;
}
