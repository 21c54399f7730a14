import { existsSync, readdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Command } from 'commander';
import { dictOf, listOf } from '../../salt/value.ts';
import { UsageError } from '../errors.ts';
import { readText } from '../estate/text.ts';
import { endpointOf, explained, type LinkOptions, readToken, withLinkOptions } from '../link.ts';
import { examples, type OutputOptions, wholeNumber, withOutput } from '../options.ts';
import { show } from '../output.ts';
import { note, print, printFormatted } from '../terminal.ts';

interface Options extends LinkOptions, OutputOptions {
  readonly configDir: string;
  readonly masterFinger?: string;
  readonly caFile?: string;
  readonly proxy?: string;
  readonly retPort?: number;
  readonly publishPort?: number;
  readonly cloudInit?: boolean;
}

const EC2_USER_DATA_BYTES = 16 * 1024;

export function register(program: Command): void {
  const connector = program.command('connector').description('let a minion call the master itself, with no relay');
  withOutput(withLinkOptions(connector.command('install')))
    .description('write the connector and its minion config')
    .option('--config-dir <dir>', "the minion's config directory", '/etc/salt')
    .option('--master-finger <fingerprint>', "pin this master key (default: the endpoint's)")
    .option('--ca-file <file>', 'also trust the CA certificates in this PEM file')
    .option('--proxy <url>', "reach the master through this proxy (default: the minion's HTTPS_PROXY)")
    .option('--ret-port <port>', 'its request port on 127.0.0.1 (default: a free one)', wholeNumber(1, 65535))
    .option('--publish-port <port>', 'its publish port on 127.0.0.1 (default: a free one)', wholeNumber(1, 65535))
    .option('--cloud-init', 'write nothing; print user data for a host with no Node')
    .addHelpText(
      'after',
      examples(
        'saltern connector install --endpoint https://salt.example.com --token-file token',
        'saltern connector install --endpoint https://salt.example.com --token-file token --cloud-init > user-data',
      ),
    )
    .action(explained(install));
}

async function install(options: Options): Promise<void> {
  const connector = await import('../../link/connector/install.ts');
  const configDir = resolve(options.configDir);
  const { portsOnThisHost, usualPorts } = await import('../../link/connector/ports.ts');
  const ports = options.cloudInit
    ? usualPorts(configDir)
    : await portsOnThisHost(configDir, join(configDir, connector.SETTINGS));
  const settings = {
    retPort: options.retPort ?? ports.retPort,
    publishPort: options.publishPort ?? ports.publishPort,
    endpoint: await endpointOf(options),
    token: await readToken(options.tokenFile),
    ca: options.caFile && (await readCertificates(options.caFile)),
    proxy: options.proxy && checkedProxy(options.proxy),
  };
  const masterFinger = options.masterFinger?.trim().toLowerCase() ?? (await connector.fetchMasterFinger(settings));
  if (masterFinger === undefined || !connector.masterFinger.safeParse(masterFinger).success) {
    throw new UsageError(
      masterFinger === undefined ? 'the master has no key yet' : '--master-finger is not a SHA-256 fingerprint',
      'After the first `saltern push`, `saltern key -F` prints it.',
    );
  }
  const moduleDirs = options.cloudInit ? [] : await moduleDirsIn(configDir, connector.MINION_CONFIG);
  const files = connector.connectorFiles({ configDir, settings, masterFinger, moduleDirs });

  if (options.cloudInit) {
    const userData = connector.cloudConfig(files);
    printFormatted(userData.trimEnd());
    if (userData.length > EC2_USER_DATA_BYTES) note('This is more than the 16 KB that EC2 takes; gzip it there.');
    return;
  }
  connector.writeFiles(files, configDir);
  await show(options, { masterFinger, files: files.map(({ path }) => path) }, () => {
    print(`Installed the connector in ${join(configDir, 'saltern')}, pinned to the master key\n  ${masterFinger}`);
    print('Restart salt-minion to use it.');
  });
}

/** The last value that the minion's own config files give. */
async function moduleDirsIn(configDir: string, ours: string): Promise<string[]> {
  const { parseYaml } = await import('../../salt/yaml/index.ts');
  const included = existsSync(join(configDir, 'minion.d')) ? readdirSync(join(configDir, 'minion.d')).sort() : [];
  const names = ['minion', ...included.filter((name) => name.endsWith('.conf')).map((name) => `minion.d/${name}`)];
  let dirs: string[] = [];
  for (const file of names.filter((name) => name !== ours).map((name) => join(configDir, name))) {
    const text = existsSync(file) ? await readText(file) : '';
    if (/^module_dirs\b/m.test(text)) dirs = listOf(dictOf(parseYaml(text, file)).get('module_dirs')).map(String);
  }
  return dirs;
}

async function readCertificates(file: string): Promise<string> {
  const { certificatesIn } = await import('../../master/outbound/settings.ts');
  const text = await readText(file);
  let certificates: string;
  try {
    certificates = certificatesIn(text);
  } catch {
    throw new UsageError(`a certificate in ${file} is damaged`);
  }
  if (!certificates) throw new UsageError(`${file} holds no PEM certificate`);
  return certificates;
}

function checkedProxy(url: string): string {
  if (URL.canParse(url) && new URL(url).protocol === 'http:') return url;
  throw new UsageError('--proxy must be an http:// URL', 'Traffic stays encrypted: the proxy only carries a tunnel.');
}
