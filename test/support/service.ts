/** What starting a real Vault and a real Consul have in common. */
import { Child, tempDir } from './processes.ts';
import { program } from './tools.ts';
import { waitFor } from './wait.ts';

export function soon<T>(check: () => T | Promise<T>) {
  return waitFor(check, { interval: 50 });
}

/** Starts a program in a folder of its own, and waits until it is `ready`. It ends with the test file. */
export async function startService(name: 'vault' | 'consul', args: (dir: string) => string[], ready: () => unknown) {
  const dir = tempDir();
  const child = new Child(program(name), args(dir), { env: { HOME: dir } });
  await soon(async () => !child.alive || ready());
  if (!child.alive) throw new Error(`${name} did not start:\n${(await child.done).stdout}${child.stderr}`);
  return { dir, child };
}
