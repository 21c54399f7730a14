import type { Config } from '../config/config.ts';
import { type Master, perMaster } from '../master.ts';
import { type Answer, type Pass, type VaultCall, VaultClient } from './client.ts';
import type { VaultConfig, VaultSettings } from './config.ts';
import { Mounts } from './kv.ts';
import { Login } from './login.ts';

/** What one worker keeps about the configured Vault. */
export class Vault {
  readonly settings: VaultSettings;
  readonly client: VaultClient;
  readonly login: Login;
  readonly mounts: Mounts;

  constructor(
    readonly master: Master,
    { settings, credentials }: VaultConfig,
  ) {
    this.settings = settings;
    this.client = new VaultClient(settings, master);
    this.login = new Login(master, this.client, credentials);
    this.mounts = new Mounts(master);
  }

  /** Calls with Saltern's own token. If that has died, it logs in again, once. */
  async asSaltern(call: VaultCall): Promise<{ answer: Answer; pass: Pass }> {
    const first = await this.login.pass();
    const answer = await this.client.call(call, first);
    if (answer.verdict !== 'unknown-token') return { answer, pass: first };
    const pass = await this.login.pass(first);
    return { answer: await this.client.call(call, pass), pass };
  }
}

const latest = perMaster((): { key?: string; vault?: Vault } => ({}));

export function openVault(master: Master, config: Config): Vault | undefined {
  if (!config.vault) return undefined;
  const held = latest(master);
  const key = JSON.stringify(config.vault);
  if (held.key !== key || !held.vault) {
    held.key = key;
    held.vault = new Vault(master, config.vault);
  }
  return held.vault;
}
