/** Reads secrets as one minion, and takes no "missing" or "forbidden" on trust while a standby could be behind. */
import { SourceFailed } from '../pillar/errors.ts';
import { MINUTE } from '../time.ts';
import { YOUNG_MS } from './client.ts';
import type { Vault } from './connection.ts';
import { type Lookup, type Reading, readOnce } from './kv.ts';
import type { Subject } from './names.ts';
import { PILLAR_TOKEN, type PillarToken, pillarToken } from './pillar-token.ts';

/** Where no index can prove it, a denial is believed when this many further reads agree. */
const WITNESSES = { calm: 3, afterLag: 9 };

/** A node that is behind `index` answers 412. A fresh one is newer than all that was written before this attempt. */
interface Fence {
  readonly index: string[];
  readonly isFresh: boolean;
}

/** Lives for one attempt at one pillar. */
export class Reader {
  readonly #vault: Vault;
  readonly #subject: Subject;
  readonly #startedAt: number;
  #token: Promise<PillarToken> | undefined;
  #replacement: Promise<PillarToken> | undefined;
  #fence: Promise<Fence> | undefined;

  constructor(vault: Vault, subject: Subject) {
    this.#vault = vault;
    this.#subject = subject;
    this.#startedAt = vault.master.now();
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
    const { client, settings } = this.#vault;
    const isNew = token.pass.issuedAt >= this.#startedAt && token.pass.index.length > 0;
    const own = { index: token.pass.index, isFresh: isNew };
    const first = await this.#readAt(own, token, lookup);
    if (!isDenial(first) || settings.forwardToActive) return first;

    this.#fence ??= isNew ? Promise.resolve(own) : this.#fenceFor(token);
    const fence = await this.#fence;
    const count = fence.isFresh ? 1 : client.hasLagged ? WITNESSES.afterLag : WITNESSES.calm;
    const readings = await Promise.all(Array.from({ length: count }, () => this.#readAt(fence, token, lookup)));
    const better = readings.find(({ verdict }) => verdict === 'ok');
    if (better) client.noteLag();
    const reading = better ?? readings.find(({ verdict }) => verdict !== 'forbidden') ?? first;
    if (reading.verdict === 'forbidden') await this.#requireKnown(token);
    return reading;
  }

  /** If a fresh index is not reached in time, it is stored for the next attempt to wait for. */
  async #readAt({ index, isFresh }: Fence, token: PillarToken, lookup: Lookup): Promise<Reading> {
    const { client, mounts, master } = this.#vault;
    try {
      return await readOnce(client, mounts, lookup, { ...token.pass, index });
    } catch (error) {
      const awaited = { index, until: master.now() + MINUTE };
      const isNews = (held: PillarToken): boolean =>
        held.accessor === token.accessor && `${held.awaited?.index}` !== `${index}`;
      if (isFresh)
        await master.store.update(PILLAR_TOKEN, token, (held) =>
          held && isNews(held) ? { ...held, awaited } : undefined,
        );
      throw error;
    }
  }

  /** Any write gives a fresh index, and renewing the token is one that it is allowed. */
  async #fenceFor({ pass, awaited, knowsItself }: PillarToken): Promise<Fence> {
    const { client, master } = this.#vault;
    if (awaited && master.now() < awaited.until) return { index: awaited.index, isFresh: false };
    if (pass.index.length > 0 && knowsItself) {
      const { verdict, index } = await client.call({ method: 'POST', path: 'auth/token/renew-self' }, pass);
      if (verdict === 'ok' && index.length > 0) return { index, isFresh: true };
    }
    return { index: pass.index, isFresh: false };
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
