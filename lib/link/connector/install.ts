import { chownSync, mkdirSync, readdirSync, readFileSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import { stringify } from 'yaml';
import * as z from 'zod';
import { parseReply } from '../client.ts';
import { MasterUnreachable, reasonOf } from '../errors.ts';
import { HttpPool } from '../http.ts';
import { LINK_ROUTES, MAX_MESSAGE_BYTES } from '../protocol.ts';
import type { Ports } from './ports.ts';

/** What the connector reads from `settings.json`. */
export interface ConnectorSettings extends Ports {
  endpoint: string;
  token: string;
  /** PEM certificates to trust beside the usual ones. */
  ca?: string;
  proxy?: string;
}

export interface Installation {
  /** The minion's config directory, as an absolute path. */
  configDir: string;
  settings: ConnectorSettings;
  masterFinger: string;
  /** The minion's own `module_dirs`, which ours would otherwise replace. */
  moduleDirs: string[];
}

export interface InstalledFile {
  path: string;
  content: string;
  mode: number;
}

/** Salt reads `minion.d` in order of name, and the last file wins. */
export const MINION_CONFIG = 'minion.d/zz-saltern.conf';

export const SETTINGS = 'saltern/settings.json';

export const masterFinger = z.string().regex(/^([0-9a-f]{2}:){31}[0-9a-f]{2}$/);

export async function fetchMasterFinger({ endpoint, ca, proxy }: ConnectorSettings): Promise<string | undefined> {
  const http = new HttpPool({ ca, proxy });
  try {
    const reply = await http.send({ method: 'GET', url: endpoint + LINK_ROUTES.health });
    if (reply.status !== 200) throw new Error(`it answered ${reply.status}`);
    return parseReply(z.object({ ok: z.literal(true), masterFinger: masterFinger.optional() }), reply).masterFinger;
  } catch (cause) {
    throw new MasterUnreachable(`cannot ask ${endpoint} for the master's fingerprint: ${reasonOf(cause)}`, { cause });
  } finally {
    http.close();
  }
}

/** In the order to write them: a running connector restarts when its settings change, and the config turns it on. */
export function connectorFiles(installation: Installation): InstalledFile[] {
  const { configDir, settings } = installation;
  const home = join(configDir, 'saltern');
  const source = fileURLToPath(new URL('.', import.meta.url));
  const code = ['modules', 'saltern_connector'].flatMap((folder) =>
    readdirSync(join(source, folder))
      .filter((name) => name.endsWith('.py'))
      .map((name) => ({ path: join(home, folder, name), content: readFileSync(join(source, folder, name), 'utf8') })),
  );
  return [
    ...code.map((file) => ({ ...file, mode: 0o644 })),
    { path: join(configDir, SETTINGS), content: `${JSON.stringify(settings, null, 2)}\n`, mode: 0o600 },
    { path: join(configDir, MINION_CONFIG), content: minionConfig(installation, join(home, 'modules')), mode: 0o644 },
  ];
}

function minionConfig({ settings, masterFinger, moduleDirs }: Installation, modules: string): string {
  return `# Written by \`saltern connector install\`.
master_type: func
master: saltern.connect
module_dirs: ${JSON.stringify([...new Set([...moduleDirs, modules])])}
master_finger: '${masterFinger}'
sign_pub_messages: True
# The connector speaks zeromq on 127.0.0.1.
transport: zeromq
ipv6: False
master_port: ${settings.retPort}
publish_port: ${settings.publishPort}
recon_default: 250
recon_max: 1000
# At 0, Salt 3007 checks every second once it has reconnected.
master_alive_interval: 300
# Past this, the minion replaces a job's return with VALUE_TRIMMED.
max_event_size: ${MAX_MESSAGE_BYTES}
# Time for the connector to retry.
auth_timeout: 15
return_retry_timer: 20
return_retry_timer_max: 30
`;
}

/** Each file appears whole or not at all, and belongs to the owner of `configDir`, as whom the minion runs. */
export function writeFiles(files: InstalledFile[], configDir: string): void {
  mkdirSync(configDir, { recursive: true });
  const { uid, gid } = statSync(configDir);
  for (const { path, content, mode } of files) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(`${path}.new`, content, { mode });
    if (process.getuid?.() === 0) chownSync(`${path}.new`, uid, gid);
    renameSync(`${path}.new`, path);
  }
}

/** The files travel as one compressed script, since EC2 takes only 16 KB of user data. */
export function cloudConfig(files: InstalledFile[]): string {
  const quoted = (word: string): string => `'${word.replaceAll("'", "'\\''")}'`;
  const steps = files.map(
    ({ path, content, mode }) =>
      `install -D -m ${mode.toString(8)} /dev/null ${quoted(path)}\ncat > ${quoted(path)} <<'END_OF_FILE'\n${content}END_OF_FILE\n`,
  );
  const content = gzipSync(`set -e\n${steps.join('')}`, { level: 9 }).toString('base64');
  const path = '/run/saltern-connector.sh';
  const document = {
    write_files: [{ path, permissions: '0600', encoding: 'gz+b64', content }],
    runcmd: [`sh ${path} && rm ${path}`, 'systemctl try-restart salt-minion || true'],
  };
  return `#cloud-config\n${stringify(document, { version: '1.1', lineWidth: 0 })}`;
}
