/** The files that a config names for admitting minions and for decrypting the pillar. */
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { chmod, cp, readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { KeysConfig } from '../../master/config/config.ts';
import { messageOf } from '../errors.ts';
import { fault } from './findings.ts';
import { isFolder } from './listing.ts';
import type { Reading } from './reading.ts';
import { readBytes, readText } from './text.ts';

const run = promisify(execFile);

type Admission = Pick<KeysConfig, 'autosign' | 'autoreject' | 'autosignGrains'>;

export async function readAdmission(reading: Reading): Promise<Admission> {
  const list = async (key: 'autosign_file' | 'autoreject_file'): Promise<string[]> => {
    const path = locate(reading, key);
    return path ? readList(reading, path) : [];
  };
  const autosignGrains = [];
  const dir = locate(reading, 'autosign_grains_dir');
  if (dir && !isFolder(dir)) reading.say('error', ['autosign_grains_dir'], 'autosign_grains_dir must be a folder');
  for (const grain of dir && isFolder(dir) ? (await readdir(dir)).sort() : []) {
    const path = join(dir as string, grain);
    if (!grain.startsWith('.') && !isFolder(path))
      autosignGrains.push({ grain, values: await readList(reading, path) });
  }
  return { autosign: await list('autosign_file'), autoreject: await list('autoreject_file'), autosignGrains };
}

function locate(
  reading: Reading,
  key: 'autosign_file' | 'autoreject_file' | 'autosign_grains_dir',
): string | undefined {
  const { options, paths } = reading;
  const written = options[key];
  if (!written) return undefined;
  const candidates = [written, ...(options.root_dir === '/' ? [] : [join(options.root_dir, written)])];
  const path = candidates.map((candidate) => paths.resolve(candidate)).findLast((place) => existsSync(place));
  paths.used.add(path ?? paths.resolve(written));
  if (!path) reading.say('error', [key], `${key}: ${paths.missing(written)}`);
  return path;
}

async function readList({ paths, findings }: Reading, path: string): Promise<string[]> {
  const file = paths.show(path);
  const text = (await findings.attempt(() => readText(path, file))) ?? '';
  if (text && process.platform !== 'win32' && (await stat(path)).mode & 0o002) {
    findings.add(
      'warning',
      { file },
      'anyone on this machine may write this file. Salt would ignore it; Saltern pushes it',
    );
  }
  return text.split('\n').flatMap((written, index) => {
    const line = written.trim();
    if (line === '' || line.startsWith('#')) return [];
    if (/\s#/.test(line)) {
      findings.add(
        'warning',
        { file, line: index + 1 },
        'as in Salt, a comment needs its own line: this # is part of the entry',
      );
    }
    return [line];
  });
}

const PRIVATE_KEY = /-----BEGIN PGP PRIVATE KEY BLOCK-----[\s\S]+?-----END PGP PRIVATE KEY BLOCK-----/g;

/** The armored private keys in `gpg_keydir`: a GnuPG home as Salt has it, or a folder of exported keys. */
export async function readGpgKeys(reading: Reading): Promise<string[]> {
  const { options, paths, findings } = reading;
  const dir = paths.resolve(options.gpg_keydir || 'gpgkeys');
  if (!isFolder(dir)) {
    if (options.gpg_keydir) reading.say('error', ['gpg_keydir'], `gpg_keydir: ${paths.missing(options.gpg_keydir)}`);
    return [];
  }
  paths.used.add(dir);
  const place = { file: paths.show(dir) };
  const keys = await findings.attempt(async () => {
    const armored = (await exportedKeys(reading, dir)) || (await exportKeys(reading, dir));
    const blocks = armored.replace(/[ \t]*\r?\n/g, '\n').match(PRIVATE_KEY) ?? [];
    const { readPrivateKeys } = await import('openpgp');
    const parsed = await Promise.all(blocks.map((armoredKeys) => readPrivateKeys({ armoredKeys }))).catch((error) => {
      throw fault(place, `holds a private key that cannot be read: ${messageOf(error)}`);
    });
    const locked = parsed.flat().find((key) => !key.isDecrypted());
    if (locked) throw fault(place, `the key ${locked.getKeyID().toHex()} has a passphrase; export a copy without one`);
    return parsed.flat().map((key) => key.armor());
  });
  return keys ?? [];
}

async function exportedKeys({ paths }: Reading, dir: string): Promise<string> {
  let armored = '';
  for (const entry of await readdir(dir, { withFileTypes: true })) {
    const path = join(dir, entry.name);
    if (!entry.isFile() && !(entry.isSymbolicLink() && (await stat(path).catch(() => undefined))?.isFile())) continue;
    armored += ((await readBytes(path, paths.show(path))).toString().match(PRIVATE_KEY) ?? []).join('\n');
  }
  return armored;
}

/** gpg writes to its home and starts an agent there, so it is given a copy. */
async function exportKeys({ paths, scratch }: Reading, dir: string): Promise<string> {
  if (!['private-keys-v1.d', 'secring.gpg'].some((name) => existsSync(join(dir, name)))) return '';
  const home = join(scratch, 'gpg');
  try {
    await cp(dir, home, { recursive: true, dereference: true, filter: (path) => !/\/S\.[^/]*$/.test(path) });
    await chmod(home, 0o700);
    const unattended = ['--homedir', home, '--batch', '--pinentry-mode', 'loopback', '--passphrase', ''];
    return (await run('gpg', [...unattended, '--armor', '--export-secret-keys'])).stdout;
  } catch (error) {
    const cause =
      (error as NodeJS.ErrnoException).code === 'ENOENT' ? 'gpg is not installed' : 'gpg could not export its keys';
    throw fault(
      { file: paths.show(dir) },
      `${cause}; put the output of \`gpg --armor --export-secret-keys\`, with no passphrase, in a file here`,
    );
  } finally {
    await run('gpgconf', ['--homedir', home, '--kill', 'all']).catch(() => undefined);
  }
}
