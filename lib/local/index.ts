/** The local stack: the manifest's functions, queues and schedules in this process, on loopback. */
import { userInfo } from 'node:os';
import { ENVIRONMENT, SPECS } from '../manifest.ts';
import { startAws } from './aws/index.ts';
import { signatureCheck } from './aws/signature.ts';
import { startGateway } from './gateway/index.ts';
import { type Invoke, invoker } from './lambda.ts';
import type { StateDirectory } from './state.ts';
import { repeat, startPollers, startSchedule } from './triggers.ts';

const EXPIRY_SECONDS = 3600;
const RELEASE_PATHS: unknown[] = ['/v1/operator/push/commit', '/v1/operator/push/rollback'];

export interface LocalOptions {
  readonly apiPort?: number | undefined;
  readonly tickSeconds: number;
  readonly deliverTwice?: boolean | undefined;
  readonly invoke?: Invoke;
}

export interface LocalStack {
  readonly endpoint: string;
  /** Runs each scheduled function now, and then at every tick. `saltern status` passes once the first runs have ended. */
  startSchedules(): Promise<void>;
  setTick(seconds: number): void;
  /** Runs after each push or rollback, before its caller gets the reply. */
  afterRelease(hook: () => Promise<void>): void;
  stop(): void;
}

/** One to a process, since it takes over `process.env` for the functions. */
export async function startLocalStack(state: StateDirectory, options: LocalOptions): Promise<LocalStack> {
  const { invoke: call = invoker(), deliverTwice: twice = false } = options;
  let afterRelease = async (): Promise<void> => {};
  const invoke: Invoke = async (name, event) => {
    const result = await call(name, event);
    if ('rawPath' in event && RELEASE_PATHS.includes(event.rawPath)) await afterRelease();
    return result;
  };
  const { secret, credentials, endpoint: lastEndpoint } = state.saved;
  const aws = await startAws(state);

  // The user's own AWS settings must not reach the functions, which would then call a real account.
  for (const name of Object.keys(process.env)) if (name.startsWith('AWS_')) delete process.env[name];
  const gateway = await startGateway({
    port: options.apiPort,
    lastPort: lastEndpoint ? Number(new URL(lastEndpoint).port) : undefined,
    operator: { secret, user: userName() },
    isSigned: signatureCheck(credentials.secretAccessKey),
    invoke,
  });
  const environment = {
    ...aws.environment,
    [ENVIRONMENT.endpoint]: gateway.endpoint,
    [ENVIRONMENT.doorbell]: gateway.doorbell,
    [ENVIRONMENT.tick]: String(options.tickSeconds),
    [ENVIRONMENT.stack]: 'local',
  };
  Object.assign(process.env, environment);
  await state.save({ endpoint: gateway.endpoint, environment });

  const running = new AbortController();
  const { signal } = running;
  for (const [name, { queue }] of SPECS) if (queue) startPollers({ name, queue, twice }, aws.queues, invoke, signal);

  return {
    endpoint: gateway.endpoint,
    async startSchedules() {
      const tick = (): number => Number(process.env[ENVIRONMENT.tick]);
      void repeat(
        'expiry',
        () => aws.expire(Date.now()),
        () => EXPIRY_SECONDS,
        signal,
      );
      await Promise.all(SPECS.map(([name, { scheduled }]) => scheduled && startSchedule(name, tick, invoke, signal)));
    },
    setTick(seconds) {
      process.env[ENVIRONMENT.tick] = String(seconds);
    },
    afterRelease(hook) {
      afterRelease = hook;
    },
    stop() {
      running.abort();
      gateway.close();
      aws.close();
    },
  };
}

function userName(): string {
  try {
    return userInfo().username;
  } catch {
    // A container's user may have no name.
    return String(process.getuid?.());
  }
}
