import { once } from 'node:events';
import { basename, resolve } from 'node:path';
import { watch } from 'chokidar';
import { messageOf } from '../errors.ts';
import { NEVER_PUSHED } from '../estate/listing.ts';
import { warn } from '../terminal.ts';

/** An editor saves in several steps, and a checkout changes many files. */
const SETTLE_MS = 150;

/** Pushes after each change, one push at a time. `push` returns the folders that it read. */
export async function pushOnChange(
  folders: readonly string[],
  stateDir: string,
  push: () => Promise<readonly string[]>,
): Promise<void> {
  const watcher = watch([...folders], {
    ignoreInitial: true,
    ignored: (path) => resolve(path) === resolve(stateDir) || NEVER_PUSHED.includes(basename(path)),
  });
  let pushed = Promise.resolve();
  let timer: NodeJS.Timeout | undefined;

  async function pushAgain(): Promise<void> {
    try {
      watcher.add([...(await push())]);
    } catch (error) {
      warn(`error: ${messageOf(error)}`);
    }
  }
  watcher.on('all', () => {
    clearTimeout(timer);
    timer = setTimeout(() => {
      pushed = pushed.then(pushAgain);
    }, SETTLE_MS);
  });
  watcher.on('error', (error) => warn(`cannot watch for changes: ${messageOf(error)}`));
  await once(watcher, 'ready');
}
