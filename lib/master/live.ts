import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { Logger } from '@aws-lambda-powertools/logger';
import { Metrics, MetricUnit } from '@aws-lambda-powertools/metrics';
import { connectServices, requireEnv } from '../aws/services.ts';
import { ENVIRONMENT, type FunctionName, METRIC_NAMESPACE } from '../manifest.ts';
import { isApiWorking } from './http/reach.ts';
import type { Master } from './master.ts';
import { Keyring } from './store/keyring.ts';
import { Store } from './store/store.ts';
import { SECOND } from './time.ts';

export type MasterSource = () => Promise<Master>;

/** The master of a running function, set up on its first call. A set-up that fails is tried again on the next. */
export function liveMaster(name: FunctionName): MasterSource {
  let master: Promise<Master> | undefined;
  return () => {
    master ??= connect(name).catch((error: unknown) => {
      master = undefined;
      throw error;
    });
    return master;
  };
}

async function connect(name: FunctionName): Promise<Master> {
  const { table, ...services } = connectServices();
  const { secret } = await services.secrets.read('root');
  if (!secret) throw new Error('the root secret has no member named "secret"');
  const keyring = new Keyring(secret);
  const world = { now: Date.now, sleep, random: Math.random, randomBytes };
  const logger = new Logger({ serviceName: name });
  // The stack's name is the one dimension, so that an alarm covers whichever function reports.
  const metrics = new Metrics({ namespace: METRIC_NAMESPACE, serviceName: requireEnv(ENVIRONMENT.stack) });
  return {
    ...services,
    ...world,
    keyring,
    store: new Store(table, keyring, world),
    get tickMs() {
      return Number(requireEnv(ENVIRONMENT.tick)) * SECOND;
    },
    log: {
      info: (message, fields = {}) => logger.info(message, fields),
      warn: (message, fields = {}) => logger.warn(message, fields),
      error: (message, fields = {}) => logger.error(message, fields),
    },
    metric(metric, value) {
      metrics.addMetric(metric, metric.endsWith('Seconds') ? MetricUnit.Seconds : MetricUnit.Count, value);
      metrics.publishStoredMetrics();
    },
    isReachable: () => isApiWorking(requireEnv(ENVIRONMENT.endpoint)),
  };
}
