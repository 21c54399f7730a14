/** A real minion that has the connector, and no relay. */
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { Minion, type MinionOptions } from './minion.ts';
import { showOnFailure, succeeded, textOf } from './processes.ts';
import { saltern } from './stack.ts';

/** Nothing listens here, so only the connector can serve this minion. */
const NOWHERE = { retPort: 9, publishPort: 9 };

export class ConnectedMinion extends Minion {
  constructor(options: MinionOptions) {
    super(NOWHERE, options);
    showOnFailure(`connector of ${this.id}`, () => this.connectorLog());
  }

  async install(endpoint: string, tokenFile: string) {
    const flags = ['--endpoint', endpoint, '--token-file', tokenFile, '--config-dir', this.configDir];
    await succeeded(saltern(['connector', 'install', ...flags]));
    return this;
  }

  connectorLog() {
    return textOf(join(this.root, 'saltern-connector.log'));
  }

  connectorPid() {
    const state = readdirSync(this.pkiDir).find((name) => name.startsWith('saltern-'));
    return Number.parseInt(textOf(join(this.pkiDir, `${state}/pid`)), 10);
  }

  /** The connector is detached, and would outlive the test by a minute. */
  async remove() {
    await this.stop();
    try {
      process.kill(this.connectorPid());
    } catch {
      // It never started, or has ended.
    }
  }
}
