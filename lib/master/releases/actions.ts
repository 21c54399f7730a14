import * as z from 'zod';
import { Refusal } from '../errors.ts';
import { ensureMasterKey, masterKey } from '../keys/master-key.ts';
import type { Master } from '../master.ts';
import { type Actions, action } from '../operator/action.ts';
import { inParallel } from '../parallel.ts';
import { bytes, chunkHash } from './chunks.ts';
import { hasCredentials, KEPT_CHANGES, storeCredentials } from './credentials.ts';
import { currentRelease, POINTER_MS } from './current.ts';
import { append, readHistory, rollbackTarget } from './history.ts';
import { hasChunk, loadRelease, releaseOf, storeChunk, storeManifest } from './objects.ts';
import { manifest } from './release.ts';

const commitInput = z.object({
  manifest,
  /** Each `placeholder` stands for its value in the manifest's config. */
  credentials: z.array(z.object({ placeholder: z.string().min(32), value: z.string() })),
  message: z.string().max(500).optional(),
});

export interface Change {
  release: string;
  /** False if that release was in force already. */
  changed: boolean;
}

export interface Commit extends Change {
  /** The config has `master_sign_pubkey`, and the master has no signature to send yet. */
  unsigned: boolean;
}

async function commit(master: Master, input: z.output<typeof commitInput>, by: string): Promise<Commit> {
  const credentials: Record<string, string> = {};
  let { config } = input.manifest;
  for (const { placeholder, value } of input.credentials) {
    const name = master.keyring.name(value);
    credentials[name] = value;
    config = config.replaceAll(placeholder, name);
  }
  const root = { ...input.manifest, config };
  const candidate = releaseOf(master, '', root);
  // A release that cannot be read must not come into force.
  await Promise.all([candidate.files(), candidate.pillar(), candidate.reactor()]);

  await ensureMasterKey(master);
  const unsigned = candidate.config.keys.masterSignPubkey && !(await masterKey(master)).signature;
  const history = await readHistory(master, KEPT_CHANGES);
  const [last] = history;
  await storeCredentials(master, credentials, history);
  const release = await storeManifest(master, root);
  const changed = last?.release !== release;
  const names = Object.keys(credentials);
  if (changed) {
    const entry = { release, by, at: master.now(), before: last?.number, message: input.message, credentials: names };
    await append(master, last, { ...entry, action: 'push' });
    // A secret has no conditional write, so a push that lost the race may have overwritten ours.
    if (!(await hasCredentials(master, names))) await storeCredentials(master, credentials, history);
  }
  if (changed || master.now() < (last?.at ?? 0) + POINTER_MS) await master.sleep(POINTER_MS);
  return { release, changed, unsigned };
}

async function rollBack(master: Master, id: string | undefined, by: string): Promise<Change> {
  const history = await readHistory(master);
  const { release, before, credentials, message } = rollbackTarget(history, id);
  if (history[0]?.release === release) return { release, changed: false };
  if (!(await hasCredentials(master, credentials))) {
    throw new Refusal(`the credentials of release ${release} are no longer kept; push its config again`, 409);
  }
  await loadRelease(master, release);
  await append(master, history[0], { release, action: 'rollback', by, at: master.now(), before, credentials, message });
  await master.sleep(POINTER_MS);
  return { release, changed: true };
}

export const releaseActions = {
  /** Most of a push is in the release in force, so only the rest is looked for in the bucket, unless it is a repair. */
  'push/missing': action(
    z.object({ hashes: z.array(chunkHash).max(1000), repair: z.boolean().optional() }),
    async (master, { hashes, repair }) => {
      const known = repair ? undefined : (await (await currentRelease(master)).files()).chunks();
      const present = await inParallel(hashes, async (hash) => known?.has(hash) || hasChunk(master, hash));
      return { missing: hashes.filter((_, index) => !present[index]) };
    },
  ),

  'push/chunks': action(z.object({ chunks: z.array(bytes).max(1000) }), async (master, input) => {
    await inParallel(input.chunks, (chunk) => storeChunk(master, chunk));
    return { stored: input.chunks.length };
  }),

  'push/commit': action(commitInput, commit),

  'push/rollback': action(z.object({ id: z.string().min(1).optional() }), (master, { id }, caller) =>
    rollBack(master, id, caller),
  ),

  'read/releases': action(z.object({ limit: z.int().min(1).max(500) }), async (master, { limit }) => {
    const history = await readHistory(master, limit);
    return inParallel(history, async ({ number, release, action, by, at, message }) => {
      const { commits } = (await loadRelease(master, release)).manifest;
      return { id: release, action, by, at, message, commits, current: number === history[0]?.number };
    });
  }),

  /** For the local stack, whose schedules can run more often than once a minute. */
  'read/schedule': action(z.object({}), async (master) => ({
    everyMs: (await currentRelease(master)).config.reaping?.everyMs,
  })),
} satisfies Actions;
