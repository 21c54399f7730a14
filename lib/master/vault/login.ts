/** Saltern's own token. Workers share one login through the table, and renew it while Vault lets them. */
import * as z from 'zod';
import type { Master } from '../master.ts';
import { singleFlight } from '../outbound/single-flight.ts';
import { SourceFailed } from '../pillar/errors.ts';
import { readCredential } from '../releases/credentials.ts';
import { defineKind, type Item } from '../store/kind.ts';
import { DAY, formatDuration, MINUTE, SECOND } from '../time.ts';
import { bodyOf, type Pass, type VaultClient } from './client.ts';
import type { VaultCredentials, VaultLogin } from './config.ts';
import { endOf, grant, NEVER, passOf } from './grant.ts';

type Method = Exclude<VaultLogin, { method: 'token' }>;

interface Session extends Pass {
  readonly renewAt: number;
  /** The lease that the login gave. A much shorter renewal means that the token is near its greatest age. */
  readonly leaseSeconds: number;
}

interface LoginItem extends Item {
  name: string;
  session?: Session;
  /** One worker logs in at a time, as a secret id may be good for only a few uses. */
  busyUntil?: number;
  refusal?: { message: string; count: number; until: number };
}

const LOGIN = defineKind<LoginItem, 'name'>('vault-login', ({ name }) => [name, 'login']);

/** Vault locks an AppRole after five bad logins, and forgets them after 15 quiet minutes. */
const REFUSAL_PAUSES = [10 * SECOND, MINUTE, 5 * MINUTE];
const LONGEST_PAUSE = 16 * MINUTE;
const BUSY_MS = 15 * SECOND;
const WAIT_MS = 100;
const MAX_WAITS = 20;

const lookup = z.object({ data: z.object({ ttl: z.number(), creation_ttl: z.number().optional() }) });

export class Login {
  readonly #master: Master;
  readonly #client: VaultClient;
  readonly #credentials: VaultCredentials;
  readonly #share = singleFlight<Session>();
  #session: Session | undefined;

  /** It changes with the server and the credentials, so that a push never inherits a token or a refusal. */
  readonly name: string;

  constructor(master: Master, client: VaultClient, credentials: VaultCredentials) {
    this.#master = master;
    this.#client = client;
    this.#credentials = credentials;
    const { url, namespace, login } = client.settings;
    this.name = master.keyring.name(JSON.stringify([url, namespace, login, credentials]));
  }

  /** `dead` is a token that Vault no longer knows. */
  async pass(dead?: Pass): Promise<Pass> {
    const held = this.#session;
    if (held && held.token !== dead?.token && this.#master.now() < held.renewAt) return held;
    const { login } = this.#client.settings;
    this.#session = await this.#share(dead?.token ?? '', () =>
      login.method === 'token' ? this.#adopt() : this.#shared(login, dead),
    );
    return this.#session;
  }

  async #read(which: keyof VaultCredentials): Promise<string | undefined> {
    const name = this.#credentials[which];
    return name && readCredential(this.#master, name);
  }

  async #adopt(): Promise<Session> {
    const token = (await this.#read('token')) ?? '';
    const now = this.#master.now();
    const pass = { token, index: [], issuedAt: 0, endsAt: NEVER };
    const answer = await this.#client.call({ method: 'GET', path: 'auth/token/lookup-self' }, pass);
    // A token without the default policy may not look at itself, and may still work.
    if (answer.verdict === 'forbidden') return sessionOf(pass, 0, now);
    const { ttl, creation_ttl = ttl } = bodyOf(answer, lookup, 'accept the token in vault:auth:token').data;
    const session = sessionOf({ ...pass, endsAt: endOf(now, ttl) }, creation_ttl, now);
    return (ttl > 0 && ttl <= creation_ttl / 2 && (await this.#renew(session))) || session;
  }

  async #shared(login: Method, dead: Pass | undefined): Promise<Session> {
    const master = this.#master;
    for (let waits = 0; waits < MAX_WAITS; waits++) {
      const stored = await master.store.get(LOGIN, { name: this.name });
      const item = stored?.item ?? { name: this.name };
      const now = master.now();
      const { session, refusal, busyUntil = 0 } = item;
      const live = session && session.token !== dead?.token && now + 5 * SECOND < session.endsAt ? session : undefined;
      const paused = refusal !== undefined && now < refusal.until;
      if (live && (now < live.renewAt || now < busyUntil || paused)) return live;
      if (paused)
        throw new SourceFailed(`${refusal.message}. The next try is in ${formatDuration(refusal.until - now)}`);
      if (now >= busyUntil && (await master.store.replace(LOGIN, stored, { ...item, busyUntil: now + BUSY_MS }))) {
        return this.#refresh(login, { ...item, session: live });
      }
      await master.sleep(WAIT_MS);
    }
    throw this.#client.unavailable("Vault has not yet answered another worker's login");
  }

  async #refresh(login: Method, item: LoginItem): Promise<Session> {
    const master = this.#master;
    const store = (change: Partial<LoginItem>, until: number): Promise<unknown> =>
      master.store.put(LOGIN, { ...item, ...change, busyUntil: undefined, expiresAt: until + DAY });
    try {
      const renewed = item.session && (await this.#renew(item.session));
      const lasts = renewed && renewed.endsAt - master.now() > (renewed.leaseSeconds * SECOND) / 2;
      const session = lasts ? renewed : await this.#logIn(login);
      await store({ session, refusal: undefined }, session.endsAt);
      return session;
    } catch (error) {
      const count = item.refusal?.count ?? 0;
      const until = master.now() + (REFUSAL_PAUSES[count] ?? LONGEST_PAUSE);
      await store(
        error instanceof LoginRefused ? { refusal: { message: error.message, count: count + 1, until } } : {},
        until,
      );
      throw error;
    }
  }

  async #renew(session: Session): Promise<Session | undefined> {
    const now = this.#master.now();
    const json = { increment: session.leaseSeconds };
    const answer = await this.#client.call({ method: 'POST', path: 'auth/token/renew-self', json }, session);
    if (answer.verdict !== 'ok') return undefined;
    const { lease_duration } = bodyOf(answer, grant, "renew Saltern's token").auth;
    return sessionOf({ ...session, endsAt: endOf(now, lease_duration) }, session.leaseSeconds, now);
  }

  async #logIn(login: Method): Promise<Session> {
    const json =
      login.method === 'aws'
        ? await (await import('./aws-login.ts')).awsLogin(login)
        : { role_id: await this.#read('roleId'), secret_id: await this.#read('secretId') };
    const now = this.#master.now();
    const answer = await this.#client.call({ method: 'POST', path: `auth/${login.mount}/login`, json, mints: true });
    // Only a refusal by Vault itself counts towards a lockout: a distrusted certificate has no body.
    if (answer.verdict !== 'ok' && answer.body) {
      throw new LoginRefused(`Vault refused Saltern's ${login.method} login: ${answer.reason}`);
    }
    const { auth } = bodyOf(answer, grant, 'log Saltern in');
    return sessionOf(passOf(auth, answer, now), auth.lease_duration, now);
  }
}

class LoginRefused extends SourceFailed {}

function sessionOf(pass: Pass, leaseSeconds: number, now: number): Session {
  return { ...pass, leaseSeconds, renewAt: Math.floor((now + pass.endsAt) / 2) };
}
