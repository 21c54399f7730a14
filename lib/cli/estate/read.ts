import { readFileSync } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Config } from '../../master/config/config.ts';
import { parseConfig } from '../../master/config/parse.ts';
import { hashChunk } from '../../master/releases/chunks.ts';
import { encodeFileIndex } from '../../master/releases/file-index.ts';
import { type Manifest, RELEASE_FORMAT, Release } from '../../master/releases/release.ts';
import { encodePillar, encodeReactor } from '../../master/releases/sources.ts';
import { toPlain } from '../../salt/value.ts';
import { checkExposure, checkOwnModules, suggestReaping } from './check-config.ts';
import { checkPillar, checkReactor, checkStates } from './check-sls.ts';
import { Content } from './content.ts';
import { errorsOf, type Finding, Findings } from './findings.ts';
import { readAdmission, readGpgKeys } from './key-files.ts';
import { MasterFile } from './master-file.ts';
import { EstatePaths, type PathMap } from './paths.ts';
import { readReactor } from './reactor.ts';
import type { Reading } from './reading.ts';
import { Remotes } from './remotes.ts';
import { decodeText } from './text.ts';
import { readFileServer, readPillar } from './trees.ts';

/** A function holds the whole pillar in memory. */
const MAX_PILLAR_BYTES = 128 * 1024 * 1024;

/** A release that is ready to upload. */
export interface Draft {
  readonly release: Release;
  readonly content: Content;
  /** The values that the config's placeholders stand for. */
  readonly credentials: ReadonlyMap<string, string>;
}

export interface Estate {
  readonly findings: Finding[];
  /** The files and folders that it was read from, or that it lacks. */
  readonly paths: string[];
  /** There is none if a finding is an error. */
  readonly draft?: Draft;
}

/** Reads and checks the config in `dir` and all that it names. The draft's content can be read until `use` ends. */
export async function withEstate<T>(
  dir: string,
  map: PathMap | undefined,
  use: (estate: Estate) => Promise<T>,
): Promise<T> {
  const paths = new EstatePaths(dir, map);
  const scratch = await mkdtemp(join(tmpdir(), 'saltern-'));
  try {
    const collected = new Findings();
    const draft = await readDraft(paths, collected, scratch);
    const findings = collected.list();
    return await use({ findings, paths: [...paths.used], draft: errorsOf(findings).length > 0 ? undefined : draft });
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

async function readDraft(paths: EstatePaths, findings: Findings, scratch: string): Promise<Draft | undefined> {
  const master = await MasterFile.read(paths, findings);
  const say: Reading['say'] = (level, at, message) => findings.add(level, master.locate(at), message);
  const credentials = new Map<string, string>();
  const conceal = (value: string): string => {
    const placeholder = hashChunk(Buffer.from(`credential ${value}`));
    credentials.set(placeholder, value);
    return placeholder;
  };
  const parsed = parseConfig(master.options, { conceal, readFile: (path) => readNamedFile(paths, path) });
  for (const level of ['error', 'warning', 'note'] as const) {
    for (const { path, message } of parsed[`${level}s`]) say(level, path, message);
  }
  // The roots may be named in the file that could not be read, and the defaults would be the wrong trees.
  if (!master.whole && !master.options.has('file_roots')) return undefined;

  const plain = toPlain(master.options) as Record<string, unknown>;
  const reading: Reading = { options: parsed.estate, paths, findings, scratch, say };
  const remotes = new Remotes(reading);
  const fileServer = await readFileServer(reading, remotes);
  const pillar = await readPillar(reading, await remotes.pillars(plain.ext_pillar));
  const reactor = await readReactor(reading, fileServer);
  const config: Config = {
    ...parsed.config,
    keys: { ...parsed.config.keys, ...(await readAdmission(reading)) },
    reactor: reactor.rules,
    gpgKeys: (await readGpgKeys(reading)).map(conceal),
  };

  await checkPillar(pillar, config, findings);
  await checkReactor(reactor.sources, findings);
  await checkStates(fileServer, config, reactor.sources, findings);
  await checkOwnModules(reading, plain, fileServer);
  await suggestReaping(reading, plain);
  checkExposure(reading, fileServer, master.files, pillar);

  const trees = [...[...fileServer.listings.values()].map(({ files }) => files), ...pillar.roots.files.values()];
  if (master.options.size === 0 && trees.every((files) => files.size === 0)) {
    say('error', [], 'the config is empty and the default roots hold nothing, so this would empty the master');
  }

  const content = new Content();
  const bundle = encodePillar(pillar);
  if (bundle.length > MAX_PILLAR_BYTES) {
    say('error', ['pillar_roots'], 'the pillar trees hold more than 96 MB; serve large files from file_roots');
  }
  const { opts, ...plainConfig } = config;
  const manifest: Manifest = {
    format: RELEASE_FORMAT,
    config: JSON.stringify(plainConfig),
    opts,
    files: content.add(encodeFileIndex(await content.index(fileServer, config.hashType, findings))),
    pillar: content.add(bundle),
    reactor: content.add(encodeReactor(reactor.sources)),
    commits: remotes.commits,
  };
  return { release: new Release('', manifest, (hash) => content.read(hash)), content, credentials };
}

/** A CA file that the config names. */
function readNamedFile(paths: EstatePaths, written: string): string {
  const path = paths.resolve(written);
  paths.used.add(path);
  try {
    return decodeText(readFileSync(path));
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw new Error(code === 'ENOENT' ? paths.missing(written) : `${written} cannot be read (${code})`);
  }
}
