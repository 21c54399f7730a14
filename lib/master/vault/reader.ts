/** Reads secrets as one minion, and takes no "missing" or "forbidden" on trust while a standby could be behind. */
import { SourceFailed } from '../pillar/errors.ts';
import { MINUTE } from '../time.ts';
import { type Pass, YOUNG_MS } from './client.ts';
import type { Vault } from './connection.ts';
import { type Lookup, type Reading, readOnce } from './kv.ts';
import type { Subject } from './names.ts';
import { PILLAR_TOKEN, type PillarToken, pillarToken } from './pillar-token.ts';

/** Where no index can prove it, a denial is believed when this many further reads agree. */
const WITNESSES = { calm: 3, afterLag: 9 };

/** Lives for one attempt at one pillar. */
export class Reader {
  readonly #vault: Vault;
  readonly #subject: Subject;
  #token: Promise<PillarToken> | undefined;
  #replacement: Promise<PillarToken> | undefined;
  #fence: Promise<{ index: string[]; isFresh: boolean }> | undefined;

  constructor(vault: Vault, subject: Subject) {
    this.#vault = vault;
    this.#subject = subject;
  }

  /** Its verdict is `ok`, `missing` or `forbidden`. */
  async read(lookup: Lookup): Promise<Reading> {
    this.#token ??= pillarToken(this.#vault, this.#subject);
    const token = await this.#token;
    let reading = await this.#readWith(token, lookup);
    if (reading.verdict === 'unknown-token') {
      this.#replacement ??= pillarToken(this.#vault, this.#subject, token);
      this.#token = this.#replacement;
      reading = await this.#readWith(await this.#replacement, lookup);
    }
    if (reading.verdict === 'ok' || isDenial(reading)) return reading;
    throw new SourceFailed(`Vault would not read ${lookup.path} for ${this.#subject.id}: ${reading.reason}`);
  }

  async #readWith(token: PillarToken, lookup: Lookup): Promise<Reading> {
    const { client, mounts, settings } = this.#vault;
    const read = (pass: Pass): Promise<Reading> => readOnce(client, mounts, lookup, pass);
    const first = await read(token.pass);
    if (!isDenial(first) || settings.forwardToActive) return first;

    this.#fence ??= this.#fenceFor(token);
    const { index, isFresh } = await this.#fence;
    const pass = { ...token.pass, index };
    const count = isFresh ? 1 : client.hasLagged ? WITNESSES.afterLag : WITNESSES.calm;
    const readings = await Promise.all(Array.from({ length: count }, () => read(pass))).catch(async (error) => {
      if (isFresh) await this.#keepWaitingFor(token, index);
      throw error;
    });
    const better = readings.find(({ verdict }) => verdict === 'ok');
    if (better) client.noteLag();
    const reading = better ?? readings.find(({ verdict }) => verdict !== 'forbidden') ?? first;
    if (reading.verdict === 'forbidden') await this.#requireKnown(token);
    return reading;
  }

  /** A write gives an index that is newer than any secret written before this request. A node behind it answers 412. */
  async #fenceFor({ pass, awaited, knowsItself }: PillarToken): Promise<{ index: string[]; isFresh: boolean }> {
    const { client, master } = this.#vault;
    if (awaited && master.now() < awaited.until) return { index: awaited.index, isFresh: false };
    if (pass.index.length > 0 && knowsItself) {
      const { verdict, index } = await client.call({ method: 'POST', path: 'auth/token/renew-self' }, pass);
      if (verdict === 'ok' && index.length > 0) return { index, isFresh: true };
    }
    return { index: pass.index, isFresh: false };
  }

  async #keepWaitingFor(token: PillarToken, index: string[]): Promise<void> {
    const { master } = this.#vault;
    const awaited = { index, until: master.now() + MINUTE };
    await master.store.update(PILLAR_TOKEN, token, (held) =>
      held?.pass.token === token.pass.token ? { ...held, awaited } : undefined,
    );
  }

  /** A node that has not heard of a young token may word its refusal as a policy's. It then refuses this call too. */
  async #requireKnown({ pass, knowsItself }: PillarToken): Promise<void> {
    const { client, master } = this.#vault;
    if (!knowsItself || master.now() - pass.issuedAt >= YOUNG_MS) return;
    const { verdict, reason } = await client.call({ method: 'GET', path: 'auth/token/lookup-self' }, pass);
    if (verdict === 'forbidden') throw client.unavailable(`Vault is lagging: it does not know a new token: ${reason}`);
  }
}

function isDenial({ verdict }: Reading): boolean {
  return verdict === 'missing' || verdict === 'forbidden';
}
